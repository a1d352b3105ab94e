"""Converts a SmolLM2 checkpoint to GGUF at Q8_0, with NumPy alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import orjson
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from fleetcast.errors import InputError

INPUT_FILES = ("tokenizer.json", "tokenizer_config.json", "model.safetensors")

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def check_config(path: Path, name: str) -> None:
    """Refuse another architecture before its weights are downloaded."""
    config = orjson.loads(path.read_bytes())
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise InputError(f"{name}: not a SmolLM2 checkpoint; give a GGUF file of it instead")


def convert(checkpoint: Path, target: Path, name: str) -> None:
    writer = gguf.GGUFWriter(target, "llama")
    try:
        config = orjson.loads((checkpoint / "config.json").read_bytes())
        writer.add_name(name)
        _add_shape(writer, config)
        _add_tokenizer(writer, checkpoint, config)
        _add_weights(writer, checkpoint / "model.safetensors", config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (KeyError, ValueError, gguf.QuantError) as error:
        raise InputError(f"{name}: cannot convert this checkpoint: {error!r}") from None
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = orjson.loads((checkpoint / "tokenizer.json").read_bytes())
    settings = orjson.loads((checkpoint / "tokenizer_config.json").read_bytes())
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    special = {token["content"] for token in added if token["special"]}
    tokens = sorted(ids, key=ids.get)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def _add_weights(writer: gguf.GGUFWriter, path: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _read_safetensors(path):
        if name.endswith("q_proj.weight"):
            weights = _interleave_halves(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = _interleave_halves(weights, config["num_key_value_heads"])
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if gguf_name is None:
            raise ValueError(f"unknown tensor {name}")
        if weights.ndim == 1:
            writer.add_tensor(gguf_name, weights)
        else:
            writer.add_tensor(gguf_name, gguf.quantize(weights, _Q8_0), raw_dtype=_Q8_0)


def _read_safetensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The safetensors package cannot give NumPy a BF16 tensor, so the file is read here."""
    with path.open("rb") as file:
        header = orjson.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        data_start = file.tell()
        console = Console(stderr=True)
        for name in track(
            sorted(header), "Quantising", console=console, disable=not console.is_terminal
        ):
            entry = header[name]
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            values = np.frombuffer(file.read(end - start), _STORED_AS[entry["dtype"]])
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            yield name, values.astype(np.float32, copy=False).reshape(entry["shape"])


def _interleave_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates each head's two halves together; llama.cpp rotates adjacent rows."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
