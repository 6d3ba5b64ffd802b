"""Compare the GPT-2 and ResNet-18 of examples/ with those of transformers and timm, on the same files."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import timm
import torch
import transformers
from fixtures.models import AWKWARD_TEXTS, greedy_tokens, picture, timm_input
from safetensors.torch import load_file

PROMPT = "Alan Turing theorized that computers would one day become"
GREEDY_COUNT = 30
TOLERANCE = 1e-3

Results = dict[str, torch.Tensor]
Row = tuple[str, str, bool]


def random_texts(count: int) -> list[str]:
    """Characters of every category, among spaces and contractions, which show where words are cut."""
    # Unicode 3.2's, since the two sides' regular expressions may know different later versions.
    categories: dict[str, list[str]] = {}
    for character in map(chr, range(1, 0x30000)):
        categories.setdefault(unicodedata.ucd_3_2_0.category(character), []).append(character)
    pools = [pool for name, pool in sorted(categories.items()) if name not in ("Cn", "Cs")]
    pools += [[" ", "  ", "\n", "\t", "'s", "'ll", "the", "A", "42", "."]] * len(pools)
    rng = random.Random(0)
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(30)) for _ in range(count)]


def make_pictures(folder: Path) -> list[Path]:
    shapes = {"wide.jpg": (480, 641, 3), "tall.png": (703, 389, 4), "small_grey.jpg": (97, 131, 1)}
    for name, shape in shapes.items():
        picture(*shape).save(folder / name)
    return [folder / name for name in shapes]


def closeness(what: str, ours: torch.Tensor, theirs: torch.Tensor) -> Row:
    """The worst row's largest difference, relative to the largest magnitude in that row."""
    if ours.shape != theirs.shape:
        return what, f"shape {list(ours.shape)}, not {list(theirs.shape)}", False
    error = float(((ours - theirs).abs().amax(-1) / theirs.abs().amax(-1)).max())
    return what, f"relative error {error:.1e}", error <= TOLERANCE


def compare_gpt2(folder: Path, texts: list[str], ours: Results) -> Iterator[Row]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    wrong = [
        text for i, text in enumerate(texts, 1) if (ours[f"gpt2.texts.{i}"] - 1).tolist() != tokenizer.encode(text)
    ]
    example = f", but not {wrong[0]!r}" if wrong else ""
    yield "GPT-2 tokenizer", f"{len(texts) - len(wrong)} of {len(texts)} texts equal{example}", not wrong

    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()
    prompt = torch.tensor(tokenizer.encode(PROMPT))
    logits = model(prompt[None]).logits[0]
    yield closeness("GPT-2 logits, whole prompt", ours["gpt2.logits"], logits)
    yield closeness("GPT-2 logits, token by token", ours["gpt2.stepped"], logits)
    greedy = greedy_tokens(model, prompt, GREEDY_COUNT).tolist()
    equal = sum(a == b for a, b in zip((ours["gpt2.greedy"] - 1).tolist(), greedy))
    yield "GPT-2 greedy tokens", f"{equal} of {GREEDY_COUNT} equal", equal == GREEDY_COUNT


def compare_resnet(folder: Path, pictures: list[Path], ours: Results) -> Iterator[Row]:
    config = json.loads((folder / "config.json").read_text())
    weights = load_file(folder / "model.safetensors")
    model = timm.create_model(config["architecture"], num_classes=len(weights["fc.bias"])).eval()
    model.load_state_dict(weights)
    for i, path in enumerate(pictures, 1):
        batch = timm_input(path, config["pretrained_cfg"])
        our_batch = ours[f"resnet.{i}.input"].permute(0, 3, 1, 2)
        yield closeness(f"ResNet input, {path.name}", our_batch.flatten(), batch.flatten())
        yield closeness(f"ResNet logits, {path.name}", ours[f"resnet.{i}.logits"], model(batch))


def compare(exchange: Path, options: argparse.Namespace) -> bool:
    texts, pictures = AWKWARD_TEXTS + random_texts(2000), make_pictures(exchange) + options.pictures
    job = {"gpt2": options.gpt2, "resnet": options.resnet, "texts": texts, "pictures": list(map(str, pictures))}
    (exchange / "job.json").write_text(json.dumps(job | {"prompt": PROMPT, "greedy_count": GREEDY_COUNT}))
    script = Path(__file__).parent / "lib" / "model_results.lua"
    run = subprocess.run([os.environ["MOONFUSE_COMMAND"], script, exchange], stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        return False
    device, gpt2, resnet = run.stdout.splitlines()
    ours = load_file(exchange / "results.safetensors")

    peers = ", ".join(f"{module.__name__} {module.__version__}" for module in (torch, transformers, timm))
    print(f"Moonfuse on {device}, against {peers} on the CPU")
    rows = [*compare_gpt2(Path(gpt2), texts, ours), *compare_resnet(Path(resnet), pictures, ours)]
    for what, outcome, passed in rows:
        print(f"{'ok' if passed else 'FAIL':<5} {what:<32} {outcome}")
    return all(passed for _, _, passed in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare-models", description=__doc__)
    parser.add_argument("--gpt2", metavar="FOLDER", help="in place of downloading openai-community/gpt2")
    parser.add_argument("--resnet", metavar="FOLDER", help="in place of downloading timm/resnet18.a1_in1k")
    parser.add_argument("pictures", nargs="*", type=Path, metavar="PICTURE", help="beside three generated ones")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as exchange, torch.no_grad():
        sys.exit(0 if compare(Path(exchange), options) else 1)


if __name__ == "__main__":
    main()
