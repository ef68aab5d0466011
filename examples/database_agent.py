"""Answers a question about an SQLite database, by letting a language model query it.

The model writes the SQL, so it may only read, and each query's work and result are limited.
"""

import argparse
import itertools
import sqlite3
import sys
from pathlib import Path

import rushlight as rl

MAX_ROWS = 20
MAX_STEPS = 100_000_000  # Of SQLite's virtual machine: a few seconds.
MAX_BYTES = 100_000  # In one value or row.
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class Database:
    def __init__(self, file: Path) -> None:
        self.connection = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
        self.connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
        )
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_BYTES)

    def tables(self) -> str:
        rows = self.connection.execute("SELECT sql FROM sqlite_schema WHERE type IN ('table', 'view')")
        return "\n".join(f"{sql};" for (sql,) in rows)

    def query(self, sql: str) -> str:
        """Run one SQLite SELECT statement, and return its rows."""
        print(f"> {sql!r}", file=sys.stderr)
        self.connection.set_progress_handler(lambda: True, MAX_STEPS)
        try:
            rows = [str(row) for row in itertools.islice(self.connection.execute(sql), MAX_ROWS + 1)]
        except sqlite3.Error as error:
            return f"The query failed: {error}"  # The model can try again.
        if len(rows) > MAX_ROWS:
            rows[-1] = "There are more rows."
        return "\n".join(rows) or "There are no rows."


def opening(database: Database, question: str) -> list[dict[str, str]]:
    system = f"Answer questions by querying this database:\n{database.tables()}"
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("question")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    arguments = parser.parse_args()

    database = Database(arguments.database)
    llm = rl.LanguageModel(arguments.model, temperature=0, max_tokens=300)
    # The first turn must call the tool, so that the answer is not a guess.
    run = llm.run_agent(opening(database, arguments.question), tools=[database.query], tool_choice="required")
    if run.reply.finish_reason != "stop":
        sys.exit("The model did not come to an answer.")
    print(run.reply.text)


if __name__ == "__main__":
    main()
