"""Run by the reference environment's Python: answers the JSON on standard input with sentence-transformers alone."""

import json
import sys

from sentence_transformers import CrossEncoder, SentenceTransformer

request = json.load(sys.stdin)
answer = {
    model: SentenceTransformer(model, device="cpu").encode(texts, normalize_embeddings=True, batch_size=1).tolist()
    for model, texts in request["texts"].items()
}
reranker = CrossEncoder(request["reranker"], device="cpu")
answer["logits"] = reranker.predict(request["pairs"], activation_fn=lambda logits: logits, batch_size=1).tolist()
print(json.dumps(answer))
