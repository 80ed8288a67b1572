"""What commands trust: the usual authorities, the company's, and the one with which the proxy stands in for a registry.

Importing this and making a `Trust` are slow, so both belong in a thread.
"""

import functools
import hashlib
import re
import ssl
import struct
import threading
from pathlib import Path

import trustme
from attrs import frozen

from ...domain.failures import Trouble
from .variables import BUNDLE_VARIABLES

_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_JAVAS_USUAL_PASSWORD = "changeit"
_MAKING = threading.Lock()


@frozen(kw_only=True)
class Trust:
    as_registry: ssl.SSLContext
    """Its key is made anew by each daemon, and is trusted nowhere but in that daemon's sandboxes."""
    as_client: ssl.SSLContext
    bundle: bytes
    java_store: bytes

    def install(self, folder: Path) -> tuple[dict[str, str], str]:
        """Write the files, and give the variables and the Java options that name them."""
        bundle, store = folder / "bundle.pem", folder / "java.jks"
        if not bundle.exists() or bundle.read_bytes() != self.bundle:
            folder.mkdir(exist_ok=True)
            store.write_bytes(self.java_store)
            bundle.write_bytes(self.bundle)
        java = f"-Djavax.net.ssl.trustStore={store} -Djavax.net.ssl.trustStorePassword={_JAVAS_USUAL_PASSWORD}"
        return dict.fromkeys(BUNDLE_VARIABLES, str(bundle)), java


def make_trust(registry_hosts: tuple[str, ...], company: tuple[str, ...], callers: tuple[str, ...]) -> Trust:
    """`company` and `callers` are PEM files: those in the settings, and those that the caller's variables name."""
    # Commands that start together share a folder, so they must get the same authority.
    with _MAKING:
        return _make_trust(registry_hosts, company, callers)


@functools.cache
def _make_trust(registry_hosts: tuple[str, ...], company: tuple[str, ...], callers: tuple[str, ...]) -> Trust:
    usual = (Path(name) for name in (*_SYSTEM_BUNDLES, *callers))
    found = [each for file in usual if file.is_file() for each in _CERTIFICATE.findall(file.read_bytes())]
    outside = list(dict.fromkeys((*found, *(each for name in company for each in _company_certificates(name)))))
    as_client = ssl.create_default_context()
    if outside:
        as_client.load_verify_locations(cadata=b"\n".join(outside).decode())
    as_registry = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if registry_hosts:
        authority = trustme.CA(organization_name="nh sandbox")
        authority.issue_cert(*registry_hosts).configure_cert(as_registry)  # pyright: ignore[reportUnknownMemberType]
        outside.append(authority.cert_pem.bytes())
    bundle = b"\n".join(outside) + b"\n"
    return Trust(as_registry=as_registry, as_client=as_client, bundle=bundle, java_store=_java_key_store(outside))


def _java_key_store(certificates: list[bytes]) -> bytes:
    """In the JKS format. The library that writes PKCS #12 objects to roots that the web still relies on."""
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, pem in enumerate(certificates):
        der = ssl.PEM_cert_to_DER_cert(pem.decode())
        store += struct.pack(">IH6sQH5sI", 2, 6, b"%06d" % number, 0, 5, b"X.509", len(der)) + der
    return store + hashlib.sha1(_JAVAS_USUAL_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + store).digest()


def _company_certificates(name: str) -> list[bytes]:
    """Only the certificates, since such a file may hold a key as well."""
    try:
        found = _CERTIFICATE.findall(Path(name).expanduser().read_bytes())
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"\n".join(found).decode())
    except (OSError, ValueError) as error:
        why = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError | ValueError) else error.strerror
        raise Trouble(f"{name} cannot be used ({why}); correct sandbox.certificates") from error
    return found
