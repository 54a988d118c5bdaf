"""Faults to put into sound speech, and changes that are no fault."""

import numpy as np
from scipy import signal

from preftts.data.audio import Waveform
from preftts.data.audio.world import pyworld


def joined(clip, *parts):
    return Waveform(np.concatenate(parts).astype(np.float32), clip.rate)


def loudness(clip):
    """The amplitude of the speech, whatever silence surrounds it."""
    return np.sqrt(np.sort(clip.samples**2)[len(clip.samples) // 2 :].mean())


def zeros(clip, seconds):
    return np.zeros(int(seconds * clip.rate))


def noise(clip, seconds, decibels, dull=0.9):
    white = np.random.default_rng(0).standard_normal(int(seconds * clip.rate))
    coloured = signal.lfilter([1], [1, -dull], white)
    return coloured / coloured.std() * loudness(clip) * 10 ** (decibels / 20)


def buzz(clip, seconds, decibels, hertz=140):
    phase = 2 * np.pi * hertz * np.arange(int(seconds * clip.rate)) / clip.rate
    return signal.sawtooth(phase) * loudness(clip) * 10 ** (decibels / 20)


def speech_of(clip, decibels=-15):
    """The samples from the first loud moment to the last."""
    size = clip.rate // 50
    power = np.convolve(clip.samples**2, np.ones(size) / size, "same")
    loud = np.flatnonzero(power > loudness(clip) ** 2 * 10 ** (decibels / 10))
    return clip.samples[loud[0] : loud[-1]]


def appended(clip, sound):
    return joined(clip, clip.samples, sound, zeros(clip, 0.1), noise(clip, 0.1, -50))


def inserted(clip, sound):
    middle = len(clip.samples) // 2
    return joined(clip, clip.samples[:middle], sound, clip.samples[middle:])


def scaled(clip, gain, limit=1.0):
    return joined(clip, np.clip(gain * clip.samples / np.abs(clip.samples).max(), -limit, limit))


def babble(clip, seconds):
    """Pieces of the speech, each backwards and at a speed of its own."""
    rng, speech, size, pieces = np.random.default_rng(0), speech_of(clip), clip.rate // 5, []
    for start in rng.integers(0, max(len(speech) - size, 1), int(5 * seconds)):
        piece = signal.resample(speech[start : start + int(size * rng.uniform(0.8, 1.2))], size)
        pieces.append(piece[::-1] * signal.windows.tukey(size, 0.4))
    return np.concatenate(pieces)


def at_tempo(clip, tempo):
    """Spoken anew by WORLD, so that no stretch is a copy."""
    samples = clip.samples.astype(np.float64)
    f0, times = pyworld.dio(samples, clip.rate, frame_period=10.0)
    envelope = pyworld.cheaptrick(samples, f0, times, clip.rate)
    aperiodicity = pyworld.d4c(samples, f0, times, clip.rate)
    return joined(clip, pyworld.synthesize(f0, envelope, aperiodicity, clip.rate, 10 / tempo))


def cut_in_a_vowel(clip):
    """At the loudest moment of the speech's last third."""
    speech, size = speech_of(clip), clip.rate // 50
    start = 2 * len(speech) // 3
    return joined(clip, speech[: start + np.convolve(speech[start:] ** 2, np.ones(size)).argmax()])


def looped(clip, seconds, times):
    return appended(clip, np.tile(speech_of(clip, -6)[-int(seconds * clip.rate) :], times))


SPOILERS = {
    "3 s of zeros before": lambda c: joined(c, zeros(c, 3), c.samples),
    "3 s of room noise after": lambda c: joined(c, c.samples, noise(c, 3, -22)),
    "3.5 s of room noise inside": lambda c: inserted(c, noise(c, 3.5, -30)),
    "1.5 s of buzz": lambda c: appended(c, buzz(c, 1.5, -3)),
    "1.5 s of hiss inside": lambda c: inserted(c, noise(c, 1.5, -3, dull=0)),
    "last 0.4 s three more times": lambda c: looped(c, 0.4, 3),
    "said twice": lambda c: appended(c, c.samples),
    "said again, faster": lambda c: appended(c, at_tempo(c, 1.15).samples),
    "2 s of babble after": lambda c: appended(c, babble(c, 2)),
    "2 s of babble inside": lambda c: inserted(c, babble(c, 2)),
    "cut in a vowel": cut_in_a_vowel,
    "cut, then zeros": lambda c: joined(c, cut_in_a_vowel(c).samples, zeros(c, 0.3)),
    "clipped by 14 dB": lambda c: scaled(c, 5),
    "clipped, then turned down": lambda c: scaled(c, 3, 0.3),
    "peak at -40 dB": lambda c: scaled(c, 0.01),
}
HARMLESS = {
    "12 dB quieter": lambda c: joined(c, c.samples / 4),
    "slower by a third": lambda c: at_tempo(c, 0.67),
    "faster by a third": lambda c: at_tempo(c, 1.33),
    "noise at -20 dB": lambda c: joined(
        c, c.samples + noise(c, c.seconds + 1, -20)[: len(c.samples)]
    ),
    "trimmed at -25 dB": lambda c: joined(c, speech_of(c, -25)),
    "0.7 s pause": lambda c: inserted(c, zeros(c, 0.7)),
}
