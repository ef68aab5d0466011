"""Runs llama.cpp's converter many times for one import of torch.

It is a process of its own because the converter brings its own version of the `gguf` package. Each line of
input is a job in JSON; each line of output is null, or the reason why the job failed.
"""

import importlib
import json
import logging
import sys
import traceback


def convert(arguments: list[str], pre_tokenizer: str | None) -> None:
    # The converter keeps state in its classes, so each job gets fresh ones.
    for module in [name for name in sys.modules if name.startswith(("conversion", "convert_hf_to_gguf"))]:
        del sys.modules[module]
    converter = importlib.import_module("convert_hf_to_gguf")
    if pre_tokenizer:
        sys.modules["conversion.base"].TextModel.get_vocab_base_pre = lambda *_: pre_tokenizer
    sys.argv[1:] = arguments
    converter.main()


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    logging.basicConfig(level=logging.ERROR)
    replies, sys.stdout = sys.stdout, sys.stderr
    for job in sys.stdin:
        failure = None
        try:
            convert(*json.loads(job))
        except (Exception, SystemExit):
            failure = traceback.format_exc()
        print(json.dumps(failure), file=replies, flush=True)


if __name__ == "__main__":
    main()
