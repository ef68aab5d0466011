"""ONNX Runtime and OpenVINO, each running an encoder from token ids to its result."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gguf_tools import cached, fingerprint

os.environ |= {"OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1"}  # Otherwise both report their use.

INPUTS = ("input_ids", "attention_mask", "token_type_ids")
Batch = dict[str, np.ndarray]
Runner = Callable[[Batch], np.ndarray]


def torch_model(reference: str, head: str) -> Any:
    import transformers

    return getattr(transformers, head).from_pretrained(reference, attn_implementation="eager").eval()


def torch_runner(reference: str, head: str) -> Runner:
    import torch

    model = torch_model(reference, head).requires_grad_(False)
    return lambda batch: np.asarray(model(**{name: torch.tensor(ids) for name, ids in batch.items()})[0])


def _export(reference: str, head: str, sample: Batch, file: Path) -> None:
    import torch

    class FirstOutput(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = torch_model(reference, head)

        def forward(self, *inputs: Any) -> Any:
            return self.model(**dict(zip(INPUTS, inputs, strict=True)))[0]

    axes = {name: {0: "texts", 1: "tokens"} for name in INPUTS}
    inputs = tuple(torch.tensor(sample[name]) for name in INPUTS)
    torch.onnx.export(
        FirstOutput().eval(),
        inputs,
        file,
        input_names=list(INPUTS),
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def peer_runners(reference: str, head: str, calibration: list[Batch], threads: int) -> dict[str, Runner]:
    import nncf
    import onnx
    import onnxruntime
    import openvino
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    def made(suffix: str, make: Callable[[Path], object]) -> Path:
        return cached(f"encoder-{fingerprint(reference)}{suffix}", make)

    def write_fused(file: Path) -> None:
        config = torch_model(reference, head).config
        optimize_model(str(plain), "bert", config.num_attention_heads, config.hidden_size).save_model_to_file(
            file
        )

    def write_static_int8(folder: Path) -> None:
        model = nncf.quantize(
            openvino.Core().read_model(plain),
            nncf.Dataset(calibration),
            model_type=nncf.ModelType.TRANSFORMER,
        )
        openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)

    plain = made(".onnx", lambda file: _export(reference, head, calibration[0], file))
    fused = made("-fused.onnx", write_fused)
    floats = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    dynamic = made("-int8.onnx", lambda file: quantize_dynamic(fused, file, extra_options=floats))
    static = made("-int8", write_static_int8) / "model.xml"

    def onnx_runtime(file: Path) -> Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file, options)
        return lambda batch: np.asarray(session.run(None, batch)[0])

    def open_vino(file: Path) -> Runner:  # It computes in BF16 where the processor can.
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
        return lambda batch: np.asarray(request.infer(batch, share_inputs=True)[0])

    return {
        "ONNX Runtime": onnx_runtime(fused),
        "OpenVINO": open_vino(plain),
        "ONNX Runtime int8": onnx_runtime(dynamic),
        "OpenVINO int8": open_vino(static),
    }
