"""Write the benchmarks' four vocabularies as tokenizer.json files. README.md has the sources."""

import argparse
import base64
import json
import shutil
from pathlib import Path
from typing import Any

from gguf import GGUFReader, TokenType
from huggingface_hub import hf_hub_download

Json = dict[str, Any]

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3_WORDS = (
    rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
)
O200K_WORDS = (
    rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
)


def added_token(index: int, content: str, special: bool = True) -> Json:
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {"id": index, "content": content, "special": special, **flags}


def bpe(tokens: list[str], merges: list[list[str]], added: list[Json]) -> Json:
    vocab = {token: index for index, token in enumerate(tokens)}
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    return {"version": "1.0", "added_tokens": added, "model": model}


def byte_level(file: Json, words: str) -> Json:
    split = {"type": "Split", "pattern": {"Regex": words}, "behavior": "Isolated", "invert": False}
    spell = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    file["model"]["ignore_merges"] = True
    steps = {"type": "Sequence", "pretokenizers": [split, spell]}
    return {**file, "pre_tokenizer": steps, "decoder": spell}


def sentence_piece(file: Json) -> Json:
    def replace(old: str, new: str) -> Json:
        return {"type": "Replace", "pattern": {"String": old}, "content": new}

    file["model"] |= {"byte_fallback": True, "unk_token": "<unk>"}
    steps = [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    decoder = {"type": "Sequence", "decoders": steps}
    return {**file, "normalizer": replace(" ", "▁"), "decoder": decoder}


def read_gguf(path: Path) -> Json:
    fields = GGUFReader(path).fields
    tokens, kinds, merges = (
        fields[f"tokenizer.ggml.{name}"].contents() for name in ("tokens", "token_type", "merges")
    )
    added = [
        added_token(index, tokens[index], special=kind == TokenType.CONTROL)
        for index, kind in enumerate(kinds)
        if kind in (TokenType.CONTROL, TokenType.USER_DEFINED)
    ]
    return bpe(tokens, [merge.split(" ") for merge in merges], added)


def read_tiktoken(path: Path) -> Json:
    """The file lists tokens by rank. Any two tokens that join into a third merge at its rank."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    alphabet = {byte: 0x100 + index for index, byte in enumerate(others)}
    encoded = path.read_text().split()[::2]
    tokens = [base64.b64decode(token).decode("latin-1").translate(alphabet) for token in encoded]
    known = set(tokens)
    halves = ([token[:cut], token[cut:]] for token in tokens for cut in range(1, len(token)))
    merges = [pair for pair in halves if known.issuperset(pair)]
    return bpe(tokens, merges, [added_token(len(tokens), "<|endoftext|>")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the directory to write to")
    parser.add_argument("--llama-cpp", type=Path, help="llama.cpp's sources: Llama 3 and Gemma")
    parser.add_argument("--o200k", type=Path, help="the file o200k_base.tiktoken")
    parser.add_argument("--smollm2", action="store_true", help="download SmolLM2's tokenizer")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    def write(name: str, file: Json) -> None:
        (arguments.output / name).write_text(json.dumps(file, ensure_ascii=False), encoding="utf-8")

    if arguments.llama_cpp:
        models = arguments.llama_cpp / "models"
        write(
            "llama3.json", byte_level(read_gguf(models / "ggml-vocab-llama-bpe.gguf"), LLAMA3_WORDS)
        )
        write("gemma.json", sentence_piece(read_gguf(models / "ggml-vocab-gemma-4.gguf")))
    if arguments.o200k:
        write("o200k.json", byte_level(read_tiktoken(arguments.o200k), O200K_WORDS))
    if arguments.smollm2:
        downloaded = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
        shutil.copyfile(downloaded, arguments.output / "smollm2.json")


if __name__ == "__main__":
    main()
