"""Waveforms, their files and their spectra."""

from preftts.data.audio.waveform import FORMATS, Waveform, read_audio

__all__ = ["FORMATS", "Waveform", "read_audio"]
