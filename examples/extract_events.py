"""Reads announcements, as text files or as pictures of posters, and prints each event as a line of JSON.

The reply is held to the type below as it is written, so it always parses.
"""

import argparse
import json
import sys
from pathlib import Path

from pydantic import BaseModel, Field

import rushlight as rl

INSTRUCTION = "Give this event's title, city and year as JSON."


class Event(BaseModel):
    title: str = Field(max_length=80)
    city: str = Field(max_length=40, pattern="^[^,0-9]+$")
    year: int = Field(ge=1000, le=9999)


def content_of(file: Path) -> dict[str, object]:
    """A file as one part of a message."""
    if file.suffix.lower() in (".jpeg", ".jpg", ".png", ".webp"):
        return {"type": "image", "image": file}
    try:
        return {"type": "text", "text": file.read_text(encoding="utf-8-sig").strip() + "\n\n"}
    except UnicodeDecodeError:
        sys.exit(f"{file} is neither a picture nor UTF-8 text")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    arguments = parser.parse_args()

    conversations = [
        [{"role": "user", "content": [content_of(file), {"type": "text", "text": INSTRUCTION}]}]
        for file in arguments.files
    ]
    replies = rl.LanguageModel(arguments.model).chat_batch(conversations, json_schema=Event, temperature=0)
    for file, reply in zip(arguments.files, replies, strict=True):
        print(json.dumps({"file": str(file), **reply.parsed.model_dump()}, ensure_ascii=False))


if __name__ == "__main__":
    main()
