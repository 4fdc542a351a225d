"""Networks that read the whole chat, a turn at a time, and attend to the turns that matter."""

import numpy as np
import torch
from torch import Tensor, nn

from unheard.features.transcripts import Indices, Transcripts, offsets_of, positions
from unheard.features.vocabulary import TIME_TOKENS, token_ids
from unheard.lightning_modules.classifier import Classifier, real_steps, recurrent_layer
from unheard.lightning_modules.data import Inputs, Sequences
from unheard.lightning_modules.options import NetworkOptions
from unheard.lightning_modules.training import Network

# Of a longer chat, the opening and the ending are read: half of this each.
MOST_TURNS = 1_000


class TurnClassifier(Classifier):
    def __init__(self, options: NetworkOptions, words: int) -> None:
        step_size = 2 * options.hidden_size + options.embedding_size
        super().__init__(options, step_size)
        # A word has a vector for each role: an agent's "sorry" is not a customer's.
        self.words = nn.EmbeddingBag(2 * words, options.embedding_size, mode="sum")
        self.speaker_and_gap = nn.Embedding(2 * (1 + TIME_TOKENS), options.embedding_size)
        nn.init.normal_(self.words.weight, std=0.02)
        nn.init.normal_(self.speaker_and_gap.weight, std=0.1)
        self.forwards = recurrent_layer(options, options.embedding_size)
        self.backwards = recurrent_layer(options, options.embedding_size)
        self.attention = nn.Linear(step_size, 1)

    def forward(self, **inputs: Tensor) -> Tensor:
        steps, weights = self.attend(**inputs)
        logits: Tensor = self.output(self.dropout((weights[..., None] * steps).sum(dim=1)))
        return logits.squeeze(1)

    def attend(
        self, words: Tensor, word_offsets: Tensor, kinds: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each turn's vector in its context, and its share of the session's attention."""
        real = real_steps(lengths)
        bags = (
            self.words(words, word_offsets[:-1]) / word_offsets.diff().clamp(min=1).sqrt()[:, None]
        )
        turns = bags.new_zeros(*real.shape, bags.shape[1])
        turns[real] = self.dropout(bags) + self.speaker_and_gap(kinds)
        # Each session is reversed within its own length, so that padding stays last both ways.
        step = torch.arange(real.shape[1], device=real.device)
        mirror = torch.where(real, lengths[:, None] - 1 - step, step)
        session = torch.arange(len(lengths), device=real.device)[:, None]
        backwards = self.backwards(turns[session, mirror])[0][session, mirror]
        steps = torch.cat([self.forwards(turns)[0], backwards, turns], dim=2)
        return steps, self.attention(steps).squeeze(2).masked_fill(~real, -torch.inf).softmax(dim=1)


class TurnNetwork(Network):
    options_type = NetworkOptions

    @classmethod
    def title(cls, options: NetworkOptions) -> str:
        return f"Turn-{options.unit}"

    @staticmethod
    def encode(transcripts: Transcripts) -> Transcripts:
        return transcripts

    def module(self) -> Classifier:
        return TurnClassifier(self.options, 1 + len(self.state["vocabulary"]))

    def sequences(self, transcripts: Transcripts) -> Sequences:
        first_messages, read, offsets = _turns(transcripts)
        word_offsets = np.append(transcripts.token_offsets[first_messages], len(transcripts.tokens))
        customer = transcripts.from_customer[first_messages]
        words = 2 * token_ids(transcripts.tokens, self.state["vocabulary"])
        words += np.repeat(customer, np.diff(word_offsets))
        kinds = 2 * self.time_tokens(transcripts)[first_messages] + customer
        sizes, lengths = np.diff(word_offsets), np.diff(offsets)

        def inputs(rows: Indices) -> Inputs:
            turns = read[positions(offsets, rows)]
            return {
                "words": torch.from_numpy(words[positions(word_offsets, turns)]).long(),
                "word_offsets": torch.from_numpy(offsets_of(sizes[turns])),
                "kinds": torch.from_numpy(kinds[turns]),
                "lengths": torch.from_numpy(lengths[rows]),
            }

        return Sequences(lengths, inputs)

    def key_messages(self, sessions: Transcripts) -> Indices:
        first_messages, read, offsets = _turns(sessions)
        turn = np.empty(len(sessions), np.int64)
        with self.scoring(sessions) as (module, batches):
            assert isinstance(module, TurnClassifier)
            for rows, inputs in batches:
                turn[rows] = module.attend(**inputs)[1].argmax(dim=1).cpu().numpy()
        return np.asarray(
            first_messages[read[offsets[:-1] + turn]] - sessions.session_offsets[:-1] + 1
        )


def _turns(transcripts: Transcripts) -> tuple[Indices, Indices, Indices]:
    """Each turn's first message, the turns that are read, and where each session's begin there."""
    first_messages = np.flatnonzero(transcripts.column("opens_turn"))
    offsets = np.searchsorted(first_messages, transcripts.session_offsets)
    turn, session = np.arange(len(first_messages)), transcripts.session_of_message[first_messages]
    from_an_end = np.minimum(turn - offsets[session], offsets[session + 1] - 1 - turn)
    read = np.flatnonzero(from_an_end < MOST_TURNS // 2)
    return first_messages, read, np.searchsorted(read, offsets)
