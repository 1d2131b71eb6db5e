"""How to be let in: `--kafka-config`, for clients in Java and Python. Its path is the setting."""

import re
import ssl
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import javaproperties
from kafka.errors import KafkaError

from flink_job.errors import UserError
from flink_job.kafka.address import Address
from flink_job.settings import Settings

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_PATIENCE_S = 30
# JAAS is read by Java's StreamTokenizer: either quote, C's escapes, or a bare word.
_JAAS_OPTION = re.compile(r"""([\w.-]+)\s*=\s*(?:(["'])((?:\\.|(?!\2).)*)\2|([^\s;]+))""")
_JAAS_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_PEM_BLOCK = re.compile(r"(-----BEGIN [A-Z0-9 ]+-----)(.*?)(-----END [A-Z0-9 ]+-----)", re.DOTALL)


def client_properties(settings: Settings) -> dict[str, str]:
    """The properties in `--kafka-config`, as Kafka's own tools take them."""
    if settings.kafka_config is None:
        return {}
    try:
        given = javaproperties.loads(Path(settings.kafka_config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise _refusal(settings, str(error.strerror)) from None
    except UnicodeDecodeError:
        raise _refusal(settings, "it is not UTF-8 text") from None
    except ValueError:
        raise _refusal(settings, r"\u needs four hex digits; write a backslash as \\") from None
    if not all(re.fullmatch(r"[\w.-]+", key) for key in given):
        # The line is not shown, because it may be a secret.
        raise _refusal(settings, "write key=value lines, with \\ at the end of one that goes on")
    return {key: value.strip() for key, value in given.items()}


def client_options(address: Address, settings: Settings) -> dict[str, Any]:
    """Keyword arguments that every kafka-python client takes. They may hold a password."""
    given = client_properties(settings)
    protocol = given.get("security.protocol", "PLAINTEXT").upper()
    options: dict[str, Any] = {
        "bootstrap_servers": address.servers.split(","),
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": protocol,
    }
    try:
        if protocol not in _PROTOCOLS:
            raise ValueError(f"security.protocol must be one of {', '.join(_PROTOCOLS)}")
        if protocol.endswith("SSL"):
            options["ssl_context"] = _tls(given)
        if protocol.startswith("SASL"):
            options |= _login(given)
    except ssl.SSLError:
        problem = "a certificate or key is not valid PEM, or ssl.key.password is wrong"
        raise _refusal(settings, problem) from None
    except ValueError as error:
        raise _refusal(settings, str(error)) from None
    return options


def patiently[Result](ask: Callable[[], Result]) -> Result:
    """Ask again while Kafka says that it may do better, as when it elects a leader."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            return ask()
        except KafkaError as error:
            if not error.retriable or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _refusal(settings: Settings, problem: str) -> UserError:
    return UserError(f"--kafka-config {settings.kafka_config}: {problem}")


def _login(given: Mapping[str, str]) -> dict[str, str]:
    def unescaped(found: re.Match) -> str:
        return chr(int(found[1], 8)) if found[1] else _CONTROLS.get(found[2], found[2])

    login = {
        name: bare or _JAAS_ESCAPE.sub(unescaped, quoted)
        for name, _, quoted, bare in _JAAS_OPTION.findall(given.get("sasl.jaas.config", ""))
    }
    if given.get("sasl.mechanism") not in _SASL_MECHANISMS:
        raise ValueError(f"sasl.mechanism must be one of {', '.join(_SASL_MECHANISMS)}")
    if not {"username", "password"} <= login.keys():
        raise ValueError('sasl.jaas.config must hold username="..." and password="..."')
    return {
        "sasl_mechanism": given["sasl.mechanism"],
        "sasl_plain_username": login["username"],
        "sasl_plain_password": login["password"],
    }


class _Tls(ssl.SSLContext):
    """Unlike its base, it can travel to a TaskManager."""

    given: Mapping[str, str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _tls, (self.given,)


def _tls(given: Mapping[str, str]) -> _Tls:
    context = _Tls(ssl.PROTOCOL_TLS_CLIENT)
    context.given = given
    context.check_hostname = given.get("ssl.endpoint.identification.algorithm") != ""
    if trusted := _pem(given, "truststore", "certificates"):
        context.load_verify_locations(cadata=trusted)
    else:
        context.load_default_certs()
    if own := _pem(given, "keystore", "key", "certificate.chain"):
        with tempfile.NamedTemporaryFile("w") as file:  # Python takes a key from a file only
            file.write(own)
            file.flush()
            context.load_cert_chain(file.name, password=given.get("ssl.key.password", ""))
    return context


def _pem(given: Mapping[str, str], store: str, *parts: str) -> str:
    """A store's blocks, from its file or from the properties, where they lose their line ends."""
    text = " ".join(given.get(f"ssl.{store}.{part}", "") for part in parts).strip()
    path = given.get(f"ssl.{store}.location")
    if (text or path) and given.get(f"ssl.{store}.type") != "PEM":
        raise ValueError(f"the {store} must be PEM, with ssl.{store}.type=PEM")
    if path:
        try:
            text = Path(path).read_text(encoding="latin-1")
        except OSError as error:
            raise ValueError(f"ssl.{store}.location {path}: {error.strerror}") from None
    blocks = _PEM_BLOCK.findall(text)
    if (text or path) and not blocks:
        raise ValueError(f"the {store} holds no PEM block")
    return "".join(f"{begin}\n{''.join(body.split())}\n{end}\n" for begin, body, end in blocks)
