from hippo.text.bm25 import BM25


def test_terms_score_alike_in_any_collection():
    index = BM25.of({"firing": ["kiln", "cone"], "glazes": ["cone", "ash"], "clay": ["wheel"]})
    scores = index.scores(["kiln", "cone"])
    assert scores["firing"] > scores["glazes"] > 0
    assert index.scores({"kiln": 0.1, "cone": 0.9}) == scores
    assert index.scores(["kiln", "kiln"])["firing"] == 2 * index.scores(["kiln"])["firing"]
