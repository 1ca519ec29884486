//! `sslmode` as libpq means it. The driver decides only whether to encrypt, so what to verify is decided here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Parameters;

#[derive(Debug)]
struct Verifier {
    /// With `None`, any certificate will do: the connection is encrypted, and the server is not identified.
    trusted: Option<(Vec<CertificateDer<'static>>, RootCertStore)>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Takes the parameters that the driver does not know, and leaves it the `sslmode` that it does.
pub(super) fn connector(parameters: &mut Parameters, home: &Path) -> Result<MakeRustlsConnect, String> {
    let root = parameters.remove("sslrootcert");
    let default_mode = if root.as_deref() == Some("system") { "verify-full" } else { "prefer" };
    let mode = parameters.remove("sslmode").unwrap_or_else(|| default_mode.into());
    let (encrypts, verifies) = match mode.as_str() {
        "disable" => ("disable", false),
        "allow" | "prefer" => ("prefer", false),
        "require" => ("require", root.is_some()),
        "verify-ca" | "verify-full" => ("require", true),
        _ => return Err("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full".into()),
    };
    parameters.insert("sslmode".into(), encrypts.into());
    let usual = Some(home.join(".postgresql/root.crt")).filter(|path| path.exists());
    let root = root.map(PathBuf::from).or(usual).filter(|path| path != Path::new("system"));
    if verifies && root.is_none() && mode != "verify-full" {
        return Err("the system's authorities need `sslmode=verify-full`; or name your own in `sslrootcert`".into());
    }

    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier {
        trusted: verifies.then(|| authorities(root.as_deref())).transpose()?,
        checks_name: mode == "verify-full",
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (parameters.remove("sslcert"), parameters.remove("sslkey")) {
        (None, None) => builder.with_no_client_auth(),
        (Some(chain), Some(key)) => {
            let secret = PrivateKeyDer::from_pem_file(&key).map_err(|error| format!("cannot read {key}: {error}"))?;
            let with_key = builder.with_client_auth_cert(certificates(Path::new(&chain))?, secret);
            with_key.map_err(|error| format!("{key} does not work with {chain}: {error}"))?
        }
        _ => return Err("`sslcert` and `sslkey` go together".into()),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn authorities(file: Option<&Path>) -> Result<(Vec<CertificateDer<'static>>, RootCertStore), String> {
    let all = file.map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), certificates)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(all.iter().cloned());
    Ok((all, roots))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.ok_or_else(|| format!("{} holds no certificate in PEM form", file.display()))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some((listed, roots)) = &self.trusted {
            let parsed = ParsedCertificate::try_from(own)?;
            // PostgreSQL's manual has a server sign its own certificate, which is then its clients' CA file.
            if !listed.contains(own) {
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
