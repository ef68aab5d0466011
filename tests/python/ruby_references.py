"""Prints, as JSON, what the reference libraries say for one of the Ruby specs: ruby_references.py NAME.

Answers are cached. The first call works out all of them, since importing torch takes longer than any.
"""

import importlib.metadata
import json
import shutil
import sys
from pathlib import Path

from gguf_tools import cached, fingerprint

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L12-v2"
TAGGER = "dslim/bert-base-NER"

# From the model card of Qwen3-Reranker.
QWEN3_QUESTION = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
    'Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n'
    "<Instruct>: Given a web search query, retrieve relevant passages that answer the query\n"
    "<Query>: {}\n<Document>: {}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
)


class References:
    """Each public method is one answer. Tiny models are written to `draft`, which becomes `final`."""

    def __init__(self, draft, final):
        import torch
        import transformers

        import rushlight

        self.torch, self.hf, self.locate = torch, transformers, rushlight.locate
        self.draft, self.final = draft, final
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

    def _load(self, kind, reference):
        folder = self.locate(reference)
        model = getattr(self.hf, kind).from_pretrained(folder, dtype=self.torch.float32)
        return model, self.hf.AutoTokenizer.from_pretrained(folder)

    def _tiny(self, name, kind, tokenizer, **settings):
        self.torch.manual_seed(0)
        config = self.hf.AutoConfig.for_model(vocab_size=len(tokenizer), initializer_range=0.15, **settings)
        model = getattr(self.hf, kind).from_config(config).eval()
        model.save_pretrained(self.draft / name)
        tokenizer.save_pretrained(self.draft / name)
        return model

    def chat(self):
        model, tokenizer = self._load("AutoModelForCausalLM", CHAT)
        messages = [{"role": "user", "content": "What is the capital of France?"}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        inputs = tokenizer(prompt, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        ids = model.generate(**inputs, do_sample=False, repetition_penalty=1.1, max_new_tokens=12)[0, length:]
        text = tokenizer.decode(ids, skip_special_tokens=True)
        return dict(
            messages=messages, prompt=prompt, text=text, prompt_tokens=length, completion_tokens=len(ids)
        )

    def tiny_llama(self):
        import sentencepiece

        import tiny_models

        folder, prompt = tiny_models.build("llama"), "baco dife"
        model, _ = self._load("AutoModelForCausalLM", folder)
        pieces = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).encode(prompt)
        best = int(model(self.torch.tensor([[model.config.bos_token_id, *pieces]])).logits[0, -1].argmax())
        return dict(
            folder=folder, gguf=tiny_models.build_gguf("llama"), prompt=prompt, pieces=pieces, next=best
        )

    def embeddings(self):
        from safetensors.torch import save_file

        text = "Zoë lights a rush in Málaga."
        real, tokenizer = self._load("AutoModel", EMBEDDER)

        def pool(model, text=text):
            states = model(tokenizer(text, return_tensors="pt")["input_ids"]).last_hidden_state[0]
            mean = states.mean(0)
            return dict(pooled=mean, pooled_normalized=mean / mean.norm(), cls=states[0])

        sizes = dict(hidden_size=64, num_hidden_layers=3, num_attention_heads=2)
        bert = self._tiny("bert", "AutoModel", tokenizer, model_type="bert", intermediate_size=96, **sizes)
        distilled = self._tiny(
            "distilbert", "AutoModel", tokenizer, model_type="distilbert", hidden_dim=96, **sizes
        )

        # The same BERT, which now declares a prompt, first-token pooling and a projection.
        folder = shutil.copytree(self.draft / "bert", self.draft / "declared")
        modules = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense"}
        for name, contents in {
            "modules.json": [
                dict(path=path, type=f"sentence_transformers.models.{kind}") for path, kind in modules.items()
            ],
            "config_sentence_transformers.json": dict(
                prompts={"query": "query: "}, default_prompt_name="query"
            ),
            "1_Pooling/config.json": dict(pooling_mode_cls_token=True),
            "2_Dense/config.json": dict(activation_function="torch.nn.modules.activation.Tanh"),
        }.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(contents))
        dense = self.torch.nn.Linear(64, 32)
        save_file(dense.state_dict(prefix="linear."), folder / "2_Dense/model.safetensors")
        return dict(
            text=text,
            real=pool(real),
            bert=dict(folder=self.final / "bert", **pool(bert)),
            distilbert=dict(folder=self.final / "distilbert", **pool(distilled)),
            declared=dict(
                folder=self.final / "declared", vector=dense(pool(bert, "query: " + text)["cls"]).tanh()
            ),
        )

    def reranking(self):
        query = "How many people live in Berlin?"
        documents = ["Cats.", "Berlin has 3.5 million inhabitants.", "Berlin is known for its museums, " * 5]
        model, tokenizer = self._load("AutoModelForSequenceClassification", RERANKER)
        outputs = [model.bert(**tokenizer(query, document, return_tensors="pt")) for document in documents]
        poolings = dict(
            pooler=[output.pooler_output[0] for output in outputs],
            cls=[output.last_hidden_state[0, 0] for output in outputs],
            mean=[output.last_hidden_state[0].mean(0) for output in outputs],
        )
        logits = {name: [model.classifier(row)[0] for row in rows] for name, rows in poolings.items()}
        pair = tokenizer(query, documents[-1], truncation=True, max_length=14)
        cut = dict(pair, tokens=pair.tokens())
        cut["token_ids"] = cut.pop("input_ids")

        words = self.hf.AutoTokenizer.from_pretrained(self.locate(CHAT))
        sizes = dict(hidden_size=64, intermediate_size=96, num_hidden_layers=2, head_dim=32)
        heads = dict(num_attention_heads=2, num_key_value_heads=1, tie_word_embeddings=True)
        qwen = self._tiny("qwen3", "AutoModelForCausalLM", words, model_type="qwen3", **sizes, **heads)
        yes, no = words.convert_tokens_to_ids(["yes", "no"])
        prompts = [
            words(QWEN3_QUESTION.format(query, document), return_tensors="pt") for document in documents
        ]
        rows = [qwen(**prompt).logits[0, -1] for prompt in prompts]
        qwen3 = dict(folder=self.final / "qwen3", logits=[row[yes] - row[no] for row in rows])
        return dict(query=query, documents=documents, cut=cut, qwen3=qwen3, **logits)

    def entities(self):
        text = "😀 Zoë Smith met Angela Merkel at Siemens in Málaga."
        model, tokenizer = self._load("AutoModelForTokenClassification", TAGGER)
        found = self.hf.pipeline("ner", model=model, tokenizer=tokenizer, aggregation_strategy="first")(text)
        inputs = tokenizer(text, return_tensors="pt")
        return dict(
            folder=self.locate(TAGGER),
            text=text,
            entities=[dict(entity, label=entity["entity_group"]) for entity in found],
            tokens=inputs.tokens(),
            probabilities=model(**inputs).logits[0].softmax(-1),
        )

    def tokens(self):
        from tokenizers import Tokenizer

        texts = ["Hello, unbelievable Málaga and its tokenizers!", "Hi", ""]
        stored = Tokenizer.from_file(str(self.locate(EMBEDDER) / "tokenizer.json"))

        def variant(padding=None, truncation=None):
            tokenizer = Tokenizer.from_str(stored.to_str())
            tokenizer.no_padding() if padding is None else tokenizer.enable_padding(**padding)
            tokenizer.no_truncation() if truncation is None else tokenizer.enable_truncation(truncation)
            return tokenizer

        plain = variant()
        plain.save(str(self.draft / "tokenizer.json"))
        variants = dict(plain=plain, stored=stored, longest=variant({}), cut=variant(None, 5))
        variants |= dict(left=variant(dict(length=8, direction="left")), both=variant(dict(length=7), 5))
        batches = {name: tokenizer.encode_batch(texts) for name, tokenizer in variants.items()}
        return dict(
            texts=texts,
            plain_file=self.final / "tokenizer.json",
            decoded=[plain.decode(batches["plain"][0].ids, skip) for skip in (True, False)],
            **{
                name: dict(ids=[row.ids for row in batch], tokens=[row.tokens for row in batch])
                for name, batch in batches.items()
            },
        )

    def tensors(self):
        torch = self.torch
        torch.manual_seed(0)
        x, y, row = torch.rand(2, 3, 4) + 0.1, torch.rand(2, 3, 4) + 0.1, torch.rand(3, 1) + 0.1
        examples = [([[name]], getattr(x, name)()) for name in ("sin", "cos", "log", "exp", "sqrt")]
        for dim in (0, 1, -1):
            examples += [([[name, dim]], getattr(x, name)(dim)) for name in ("sum", "mean", "unsqueeze")]
            examples += [
                ([["max_keepdim", dim]], x.amax(dim, True)),
                ([["min_keepdim", dim]], x.amin(dim, True)),
                ([["argmax_keepdim", dim]], x.argmax(dim, True)),
                ([["argmin_keepdim", dim]], x.argmin(dim, True)),
                ([["narrow", dim, 1, 1], ["squeeze", dim]], x.narrow(dim, 1, 1).squeeze(dim)),
                ([["transpose", dim, 1], ["flatten_from", 1]], x.transpose(dim, 1).flatten(1)),
                ([["index_select", [1, 0, 1], dim]], x.index_select(dim, torch.tensor([1, 0, 1]))),
            ]
        for sign, name in zip("+-*/", ("add", "sub", "mul", "div"), strict=True):
            examples += [
                ([[sign, y]], getattr(x, name)(y)),
                ([[f"broadcast_{name}", row]], getattr(x, name)(row)),
            ]
        examples += [
            ([["sqr"], ["recip"], ["powf", 0.3], ["/", 2]], x.square().reciprocal().pow(0.3) / 2),
            ([["t"], ["matmul", y]], x.mT @ y),
            ([["t"], ["get", -1], ["reshape", [2, 6]]], x.mT[-1].reshape(2, 6)),
            ([["flatten_to", 1], ["broadcast_left", [2]]], x.flatten(0, 1).expand(2, 6, 4)),
            (
                [["narrow", 1, 0, 1], ["broadcast_as", [2, 5, 4]], ["flatten_all"]],
                x[:, :1].expand(2, 5, 4).flatten(),
            ),
            ([["sum_all"]], x.sum()),
            ([["mean_all"]], x.mean()),
            ([["exp"], ["to_dtype", "f16"]], x.exp().half()),
            ([["to_dtype", "bf16"]], x.bfloat16()),
            ([["exp"], ["to_dtype", "i64"]], x.exp().long()),
        ]

        def shown(value):
            return dict(shape=value.shape, values=value.flatten()) if torch.is_tensor(value) else value

        return [
            dict(start=shown(x), calls=[list(map(shown, call)) for call in calls], result=shown(result))
            for calls, result in examples
        ]


def main(name):
    versions = [importlib.metadata.version(package) for package in ("torch", "transformers", "tokenizers")]
    makers = [
        Path(__file__).with_name(f"tiny_{part}.py") for part in ("checkpoints", "families", "tokenizers")
    ]
    folder = f"ruby-{fingerprint(Path(__file__), *makers, *versions)}"

    def make(draft):
        draft.mkdir()
        references = References(draft, draft.parents[1] / folder)
        for answer in (answer for answer in vars(References) if not answer.startswith("_")):
            value = getattr(references, answer)()
            text = json.dumps(value, default=lambda it: str(it) if isinstance(it, Path) else it.tolist())
            (draft / f"{answer}.json").write_text(text)

    print((cached(folder, make) / f"{name}.json").read_text())


if __name__ == "__main__":
    main(sys.argv[1])
