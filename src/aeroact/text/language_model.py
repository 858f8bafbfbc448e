"""Class descriptions from a language model, with the prompts of the MSG-GCN paper."""

from collections.abc import Callable
from typing import Any

from aeroact.text.hub import load_pretrained

# The paper's three prompts, in order of increasing detail: for the whole action, and for one body part.
_PROMPTS = {
    1: ("Describe {action} briefly.", "For {action}, describe motion of: {part}."),
    2: (
        "Describe a person performing {action} in natural language.",
        "For a person performing {action}, describe the movements of: {part}.",
    ),
    3: ("Describe a person {action} in details.", "Describe following body parts actions when {action}: {part}."),
}
_PART_NAMES = {
    "head": "head and spine",
    "left_arm": "left hand",
    "right_arm": "right hand",
    "left_leg": "left knee",
    "right_leg": "right knee",
}
_SYSTEM_PROMPT = (
    "You describe how the human body moves. Answer in two or three plain sentences, with no list or heading."
)
_MAX_NEW_TOKENS = 96


def build_prompt(label: str, field: str, prompt_number: int) -> str:
    """Return the paper's prompt `prompt_number` for the class `label`. `field` is `whole` or a body part."""
    template = _PROMPTS[prompt_number][field != "whole"]
    return template.format(action=label.replace("_", " "), part=_PART_NAMES.get(field))


def load_language_model(name: str) -> Callable[[list[str]], list[str]]:
    """Return a function from prompts to responses. `name` is a chat model on the Hugging Face Hub, or a directory."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    def load_chat_model() -> tuple[Any, Any]:
        tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        tokenizer.get_chat_template()  # rejects a base model before its weights are downloaded
        dtype = "auto" if torch.cuda.is_available() else torch.float32  # most CPUs are very slow in 16 bits
        return tokenizer, AutoModelForCausalLM.from_pretrained(name, dtype=dtype)

    tokenizer, model = load_pretrained(load_chat_model, f"the chat model {name}", "select another with --model")
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def generate_responses(prompts: list[str]) -> list[str]:
        chats = [[{"role": "system", "content": _SYSTEM_PROMPT}, {"role": "user", "content": x}] for x in prompts]
        options = {"add_generation_prompt": True, "enable_thinking": False, "padding": True, "return_dict": True}
        inputs = tokenizer.apply_chat_template(chats, return_tensors="pt", **options).to(model.device)
        tokens = model.generate(**inputs, max_new_tokens=_MAX_NEW_TOKENS, do_sample=False, repetition_penalty=1.1)
        responses = tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [_drop_incomplete_sentence(" ".join(text.split())) for text in responses]

    return generate_responses


def _drop_incomplete_sentence(text: str) -> str:
    return text[: text.rfind(".") + 1] or text
