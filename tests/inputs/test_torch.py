"""Real tensors, and a real Hugging Face pipeline. `make test-torch` runs these."""

import re
from pathlib import Path

import numpy as np
import pytest

import isocost

pytestmark = pytest.mark.heavy
torch = pytest.importorskip("torch")

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVIEWS = {
    "A joy from the first minute to the last.": "POSITIVE",
    "Warm, funny and beautifully acted.": "POSITIVE",
    "I would gladly see it again.": "POSITIVE",
    "Two hours that I will never get back.": "NEGATIVE",
    "A dull and clumsy mess.": "NEGATIVE",
    "The jokes all fall flat.": "NEGATIVE",
}


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize("gradients", [False, True])
def test_tensors_give_the_rule_of_their_values(dtype, gradients):
    torch.manual_seed(0)
    y = torch.randint(3, (200,))
    logits = (torch.randn(200, 3) + torch.eye(3)[y]).requires_grad_(gradients).to(getattr(torch, dtype))
    plain, weights = np.array(logits.tolist()), torch.rand(200, requires_grad=gradients)
    options = {"kind": "logit", "method": "ascent"}
    expected = isocost.tune(y.tolist(), plain, sample_weight=weights.tolist(), **options).predict(plain)
    for labels in (y, list(y), torch.nn.functional.one_hot(y)):
        rule = isocost.tune(labels, logits, sample_weight=weights, **options)
        assert (rule.predict(logits) == expected).all()
    assert (rule.predict(list(logits)) == expected).all()


def test_every_output_of_a_pipeline_gives_the_same_decisions():
    classify = pytest.importorskip("transformers").pipeline("text-classification", MODEL)
    texts, y = list(REVIEWS), list(REVIEWS.values())
    config = classify.model.config
    for scores in (classify(texts), classify(texts, top_k=None)):
        assert isocost.tune(y, scores).predict(scores).tolist() == y
        ids = [config.label2id[name] for name in y]
        assert isocost.tune(ids, scores, classes=config.label2id).predict(scores).tolist() == y
    output = classify.model(**classify.tokenizer(texts, padding=True, return_tensors="pt"))
    rule = isocost.tune(y, output.logits, classes=config.id2label, kind="logit")
    assert rule.predict(output).tolist() == y


def test_the_guides_language_model_gives_scores_for_a_rule():
    guide, names = Path(__file__).parents[2] / "docs" / "guides" / "language-model.md", {}
    exec(re.findall(r"(?s)```py\n(.*?)```", guide.read_text(encoding="utf-8"))[0], names)
    scores, y = names["label_scores"](REVIEWS, ["bad", "good"]), list(REVIEWS.values())
    rule = isocost.tune(y, scores, classes=["NEGATIVE", "POSITIVE"], kind="logit", method="exact")
    assert (rule.predict(scores) == y).mean() > 0.8
