"""Two systems' clips of a few prompts, with names that nothing else in a page would hold."""

from builders import save, vowels, write_jsonl

SYSTEMS = {"oldmodel": (120, 16_000), "newmodel": (220, 24_000)}  # pitch and sample rate
TEXTS = ["a e [laughter] i", "o u <b>a</b>", "=e o e", "u [sigh] i"]


def write_systems(folder, heard=None):
    """`heard` maps a system and a prompt's number to its transcript, by default the text."""
    rows = []
    for number, text in enumerate(TEXTS):
        letters = "aeiou"[number:] + "a"
        truth = save(vowels(letters, 160), folder / "truth" / f"p{number}.wav")
        for system, (f0, rate) in SYSTEMS.items():
            save(vowels(letters, f0, rate), folder / system / f"p{number}.wav")
            rows.append(
                {"id": f"p{number}", "system": system, "text": text, "speaker": "ann"}
                | {"audio": f"{system}/p{number}.wav", "reference_audio": f"truth/{truth.name}"}
                | {"transcript": (heard or {}).get((system, number), text)}
            )
    return write_jsonl(folder / "systems.jsonl", rows)
