import torch

from aeroact.training.losses import TextLoss


def test_text_loss_matches_paper_equations():
    torch.manual_seed(0)
    text, features, targets = torch.randn(3, 6, 8), torch.randn(5, 6, 4), torch.tensor([0, 1, 1, 2, 0])
    loss, total = TextLoss(text, channels=4, should_centre=False), 0
    for part, project in enumerate(loss.projections):
        similarity = torch.cosine_similarity(project(features[:, part])[:, None], text[targets, part], dim=-1) / 0.07
        for index, positives in enumerate(targets[:, None] == targets):
            for predicted in (similarity[index].softmax(0), similarity[:, index].softmax(0)):
                total += (torch.log(1 / positives.sum() / predicted[positives]) / positives.sum()).sum() / 2
    torch.testing.assert_close(loss(features, targets), total / (5 * 6))
