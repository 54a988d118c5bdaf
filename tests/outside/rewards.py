import preftts


@preftts.metric(better="lower", worst=60.0, title="Seconds")
def brisk(clip):
    return len(clip.samples) / clip.rate


@preftts.metric(better="higher", worst=0.0)
def wordy(clip):
    return len(clip.transcript.split()) / len(clip.text.split())


@preftts.metric(better="higher", worst=0.0, batch=3)
def slow(clips):
    return [len(clip.samples) / clip.rate for clip in clips]
