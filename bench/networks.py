"""Runs steps of a small Llama or of ResNet-50, with random weights, as standard input asks.

Models are built on the host, so that the first step launches the process's first kernel.
"""

# mypy: disable-error-code="import-not-found"

import argparse
from collections.abc import Callable
from typing import Any

import torch
from stepper import serve
from transformer import make_repeatable, training_step

WORDS, PROMPT_TOKENS, NEW_TOKENS, LORA_BATCH, LORA_TOKENS = 8192, 64, 16, 8, 256
IMAGES, IMAGE_SIDE, CLASSES = 32, 224, 1000

Step = Callable[[], float]


def small_llama() -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=WORDS,
        hidden_size=512,
        intermediate_size=1408,
        num_hidden_layers=8,
        num_attention_heads=8,
        num_key_value_heads=4,
        pad_token_id=0,
    )
    return LlamaForCausalLM(config).to(torch.bfloat16)


def generation(device: str) -> Step:
    model = small_llama().eval().to(device)
    prompt = torch.randint(3, WORDS, (1, PROMPT_TOKENS)).to(device)

    def step() -> float:
        made = model.generate(
            prompt,
            min_new_tokens=NEW_TOKENS,
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return float((made.logits[-1].double().abs().sum() + made.sequences.sum()).item())

    return step


def lora(device: str) -> Step:
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=8, lora_dropout=0.05, target_modules=["q_proj", "v_proj"])
    model = get_peft_model(small_llama(), config).train().to(device)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)
    text = torch.randint(3, WORDS, (LORA_BATCH, LORA_TOKENS)).to(device)
    return training_step(optimizer, lambda: model(input_ids=text, labels=text).loss)


def resnet(device: str) -> Step:
    from torchvision.models import resnet50

    model = resnet50().to(memory_format=torch.channels_last).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    images = torch.randn(IMAGES, 3, IMAGE_SIDE, IMAGE_SIDE)
    images = images.to(memory_format=torch.channels_last).to(device)
    labels = torch.randint(CLASSES, (IMAGES,)).to(device)

    def loss_of() -> Any:
        with torch.autocast(device, torch.bfloat16):
            return torch.nn.functional.cross_entropy(model(images), labels)

    return training_step(optimizer, loss_of)


def main() -> None:
    makers = {make.__name__: make for make in (generation, lora, resnet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=makers)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # many processes start at once
    make_repeatable()
    serve(makers[arguments.mode](arguments.device))


if __name__ == "__main__":
    main()
