"""The models that run on this machine, loaded on first use, with their fallbacks."""

from functools import cached_property
from typing import TYPE_CHECKING

from hippo.models import DEFAULT_ENCODER, DEFAULT_ENCODING
from hippo.models.downloads import Downloads, EncoderFiles, find_encoder
from hippo.models.tokens import check_encoding, estimate, load_encoding
from hippo.system.errors import HippoError, Warn

if TYPE_CHECKING:
    from tiktoken import Encoding

    from hippo.models.encoder import Encoder


class Models:
    def __init__(
        self,
        downloads: Downloads,
        warn: Warn,
        encoder_name: str = DEFAULT_ENCODER,  # "" runs on words alone
        encoding_name: str = DEFAULT_ENCODING,  # "" estimates
        *,
        strict: bool = False,  # fail instead of falling back
        retry_encoder: bool = False,
    ) -> None:
        self.downloads = downloads
        self.warn = warn
        self.encoder_name = encoder_name
        self.encoding_name = encoding_name
        self.strict = strict
        self.retry_encoder = retry_encoder
        self.encoder_problem = ""
        self.encoding_problem = ""

    @cached_property
    def _encoder_files(self) -> EncoderFiles | None:
        if not self.encoder_name:
            return None
        try:
            return find_encoder(self.encoder_name, self.downloads, retry=self.retry_encoder)
        except HippoError as error:
            self._lose_encoder(str(error))
            return None

    @cached_property
    def encoder_id(self) -> str:
        """The label of this encoder's stored vectors, found without loading it. Empty if there is no encoder."""
        if not self._encoder_files:
            return ""
        model, _, prefixes = self._encoder_files
        return " ".join([self.encoder_name, model.name, str(model.stat().st_size), *filter(None, prefixes)])

    @cached_property
    def encoder(self) -> "Encoder | None":
        if not self._encoder_files:
            return None
        from concurrent.futures import ThreadPoolExecutor

        from tokenizers import Tokenizer

        files = self._encoder_files
        try:
            # The tokenizer is built on another core while numpy and onnxruntime load.
            with ThreadPoolExecutor(1) as thread:
                tokenizer = thread.submit(lambda: Tokenizer.from_file(str(files.tokenizer)).compile())
                from hippo.models.encoder import Encoder

                return Encoder(files, tokenizer, self.downloads)
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions for a bad file
            self._lose_encoder(f"it does not load ({' '.join(str(error).split())[:200]})")
            return None

    def _lose_encoder(self, reason: str) -> None:
        self.encoder_problem = f"the encoder {self.encoder_name} is unavailable: {reason}"
        if self.strict:
            raise HippoError(f"{self.encoder_problem}; fetch it with `hippo doctor`, or pass --words")
        self.warn(f"{self.encoder_problem}; using words alone (`hippo doctor` tries again)")

    def use_encoding(self, name: str) -> None:
        """Count tokens with another encoding from now on."""
        if name != self.encoding_name:
            self.encoding_name = name
            self.encoding_problem = ""
            vars(self).pop("encoding", None)

    @cached_property
    def encoding(self) -> "Encoding | None":
        if not self.encoding_name:
            return None
        check_encoding(self.encoding_name)
        try:
            return load_encoding(self.encoding_name, self.downloads)
        except HippoError as error:
            self.encoding_problem = f"the {self.encoding_name} vocabulary is unavailable: {error}"
            if self.strict:
                raise HippoError(f"{self.encoding_problem}; pass --encoding gpt2, or --encoding estimate") from None
            return None

    def count(self, text: str) -> int:
        return len(self.encoding.encode_ordinary(text)) if self.encoding else estimate(text)

    @property
    def encoder_label(self) -> str:
        return self.encoder_name if self.encoder else "none (words alone)"

    @property
    def counter_label(self) -> str:
        return f"tiktoken {self.encoding_name}" if self.encoding else "estimate"
