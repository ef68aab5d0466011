"""Answers a question from a folder of text and Markdown files, and names its sources.

An embedder finds passages that are near the question, a reranker reads those closely, and a language model
answers from the best few.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import rushlight as rl

PASSAGE_WORDS = 100  # The embedder reads 256 tokens.
CANDIDATES = 30
SOURCES = 3


class Passage(NamedTuple):
    file: Path
    text: str


def read_passages(folder: Path) -> Iterator[Passage]:
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() not in (".md", ".txt") or not file.is_file():
            continue
        try:
            text = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            sys.exit(f"{file} is not UTF-8 text")
        for paragraph in re.split(r"\n\s*\n", text):
            words = paragraph.split()
            for start in range(0, len(words), PASSAGE_WORDS):
                yield Passage(file.relative_to(folder), " ".join(words[start : start + PASSAGE_WORDS]))


def find_sources(question: str, passages: list[Passage]) -> list[Passage]:
    embedder = rl.Embedder("sentence-transformers/all-MiniLM-L6-v2")
    cosines = embedder.embed(passage.text for passage in passages) @ embedder.embed(question)
    candidates = [passages[index] for index in (-cosines).argsort()[:CANDIDATES]]

    reranker = rl.Reranker("cross-encoder/ms-marco-MiniLM-L6-v2")
    ranked = reranker.rank(question, (passage.text for passage in candidates), top_n=SOURCES)
    return [candidates[document.index] for document in ranked]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("question")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    arguments = parser.parse_args()

    passages = list(read_passages(arguments.folder))
    if not passages:
        sys.exit(f"{arguments.folder} holds no text in .md or .txt files")
    sources = find_sources(arguments.question, passages)

    notes = "\n\n".join(source.text for source in sources)
    prompt = f"{notes}\n\nAnswer briefly, from the text above alone: {arguments.question}"
    llm = rl.LanguageModel(arguments.model, temperature=0, max_tokens=200)
    for delta in llm.chat_stream([{"role": "user", "content": prompt}]):
        print(delta.text, end="", flush=True)
    print("\n\nSources:", *dict.fromkeys(source.file for source in sources), sep="\n  ")


if __name__ == "__main__":
    main()
