"""The networks of Park et al. (2018): a recurrent layer over a session's first tokens."""

import numpy as np
import torch
from torch import Tensor, nn

from unheard.errors import InputError
from unheard.features.transcripts import Indices, Transcripts, offsets_of, positions
from unheard.features.vocabulary import TIME_TOKENS, token_ids
from unheard.lightning_modules.classifier import Classifier, real_steps, recurrent_layer
from unheard.lightning_modules.data import Inputs, Sequences
from unheard.lightning_modules.options import TokenOptions
from unheard.lightning_modules.training import Network
from unheard.models.base import FitData

_WINDOW = 5


class TokenClassifier(Classifier):
    def __init__(self, options: TokenOptions, tokens: int) -> None:
        super().__init__(options, options.hidden_size)
        self.embedding = nn.Embedding.from_pretrained(torch.zeros(tokens, options.embedding_size))  # type: ignore[no-untyped-call]
        self.recurrent = recurrent_layer(options, options.embedding_size)
        if options.cell != "rnn":  # start by remembering: the second gate keeps the old state
            biases = self.recurrent.get_parameter("bias_hh_l0")
            nn.init.ones_(biases[options.hidden_size : 2 * options.hidden_size])

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        states, _ = self.recurrent(self.dropout(self.embedding(tokens)))
        # Padding comes after the last real step, so it cannot reach this state.
        last = states[torch.arange(len(lengths)), lengths - 1]
        logits: Tensor = self.output(self.dropout(last))
        return logits.squeeze(1)


class TokenNetwork(Network):
    """Ids are 0 for a rare word, then the vocabulary, then the six time tokens."""

    options_type = TokenOptions

    @classmethod
    def title(cls, options: TokenOptions) -> str:
        return options.unit

    @staticmethod
    def encode(transcripts: Transcripts) -> Transcripts:
        return transcripts.words_only()

    def module(self) -> Classifier:
        return TokenClassifier(self.options, 1 + len(self.state["vocabulary"]) + TIME_TOKENS)

    def initialise(self, module: Classifier, data: FitData[Transcripts]) -> None:
        """Frozen skip-gram vectors, learnt from the training chats."""
        try:
            from gensim.models import Word2Vec
        except ImportError:
            raise InputError(
                "Training token_network needs gensim, which has no release for Python 3.14. "
                "Use Python 3.13 or earlier, or take that model out of the search."
            ) from None

        ids, offsets = self._stream(data.sessions)
        names = np.arange(ids.max(initial=0) + 1).astype(str).astype(object)
        chats = [chat.tolist() for chat in np.split(names[ids], offsets[1:-1])]
        vectors = Word2Vec(
            chats,
            vector_size=self.options.embedding_size,
            window=_WINDOW,
            min_count=1,
            sg=1,
            seed=data.seed,
            workers=1,  # more would make the vectors differ from run to run
        ).wv
        rows = torch.tensor([int(name) for name in vectors.index_to_key])
        module.get_parameter("embedding.weight")[rows] = torch.from_numpy(vectors.vectors)

    def sequences(self, transcripts: Transcripts) -> Sequences:
        ids, offsets = self._stream(transcripts)
        lengths = np.minimum(np.diff(offsets), self.options.length)

        def inputs(rows: Indices) -> Inputs:
            steps = real_steps(torch.from_numpy(lengths[rows]))
            tokens = torch.zeros(steps.shape, dtype=torch.int64)
            tokens[steps] = torch.from_numpy(ids[positions(offsets, rows, self.options.length)])
            return {"tokens": tokens, "lengths": torch.from_numpy(lengths[rows])}

        return Sequences(lengths, inputs)

    def _stream(self, transcripts: Transcripts) -> tuple[Indices, Indices]:
        """All ids with a time token before each reply, and where each session's ids begin."""
        vocabulary, starts = self.state["vocabulary"], transcripts.token_offsets
        time = self.time_tokens(transcripts)
        marks = np.where(time > 0, time + len(vocabulary), 0)
        # A session without a single word still needs one step.
        wordless = np.diff(starts[transcripts.session_offsets]) == 0
        marked = time > 0
        marked[transcripts.session_offsets[:-1][wordless]] = True
        words = token_ids(transcripts.tokens, vocabulary).astype(np.int64)
        ids = np.insert(words, starts[:-1][marked], marks[marked])
        return ids, (starts + offsets_of(marked))[transcripts.session_offsets]
