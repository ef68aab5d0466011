"""Prints, as JSON, a tiny LLaVA-Next, an image, and what transformers answers about it."""

import json

from gguf_tools import cached, fingerprint
from pictures import picture, say
from tiny_vision import build

QUESTIONS = {"answer": "ba ke", "description": "Describe this image in detail."}


def main():
    folder, image = build("llava-next"), picture(90, 50)
    name = f"{folder.name}-ruby-{fingerprint(repr(QUESTIONS))}"

    def answer(file):
        import transformers

        processor = transformers.AutoProcessor.from_pretrained(folder)
        model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
        answers = {}
        for key, question in QUESTIONS.items():
            inputs = processor.apply_chat_template(
                [say(image, question)],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
            ids = model.generate(**inputs, max_new_tokens=6, do_sample=False)[
                0, inputs["input_ids"].shape[1] :
            ]
            answers[key] = processor.decode(ids, skip_special_tokens=True).strip()
        file.write_text(json.dumps(answers))

    files = {"model": str(folder), "image": str(cached(f"{name}.png", image.save))}
    print(json.dumps(files | json.loads(cached(f"{name}.json", answer).read_text())))


if __name__ == "__main__":
    main()
