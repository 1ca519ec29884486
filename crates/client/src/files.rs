//! Files, streamed both ways in constant memory.

use std::io;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use errandry_api::FileInfo;
use errandry_worker::ByteStream;
use futures_util::TryStreamExt;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Method};
use tokio::fs::{self, File};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::exchange::SILENCE;
use crate::failover::Contact;
use crate::{Client, Error, Result};

const CHUNK_BYTES: usize = 256 << 10;
/// An upload has no limit but this: a dead connection is found by TCP's own timeouts, or by failing over.
const UPLOAD_TIME: Duration = Duration::from_secs(24 * 3600);

impl Client {
    /// Stores `contents` as a file. Its media type comes from `name`.
    pub async fn upload(&self, name: &str, contents: impl Into<Bytes>) -> Result<FileInfo> {
        let contents = contents.into();
        self.persist(|contact| self.upload_to(contact, name, contents.clone().into(), None)).await
    }

    /// Stores the file at `path` under its own name.
    pub async fn upload_file(&self, path: &Path) -> Result<FileInfo> {
        let unreadable = |cause| Error::File { path: path.into(), cause };
        let metadata = fs::metadata(path).await.map_err(unreadable)?;
        let name = path.file_name().filter(|_| !metadata.is_dir()).map(|name| name.to_string_lossy());
        let name = &name.ok_or_else(|| unreadable(io::ErrorKind::IsADirectory.into()))?;
        // A stated length lets the hub refuse a file that is too large before it is sent. Pipes and the files of
        // /proc claim to be empty.
        let length = Some(metadata.len()).filter(|&length| metadata.is_file() && length > 0);
        let upload = |contact| async move {
            let file = File::open(path).await.map_err(unreadable)?.take(length.unwrap_or(u64::MAX));
            self.upload_to(contact, name, Body::wrap_stream(ReaderStream::with_capacity(file, CHUNK_BYTES)), length)
                .await
        };
        // A pipe can be read only once.
        if metadata.is_file() { self.persist(upload).await } else { self.single_try(upload).await }
    }

    /// Opens a file. If the stream breaks off, opening it again goes to the next hub.
    pub async fn download(&self, id: &str) -> Result<ByteStream> {
        self.persist(|contact| self.download_from(contact, id)).await
    }

    pub(crate) async fn upload_to(
        &self,
        contact: Contact,
        name: &str,
        body: Body,
        length: Option<u64>,
    ) -> Result<FileInfo> {
        let request = self.request(Method::POST, &["v1", "files"])?.query(&[("name", name)])?;
        let (mut request, contact) = (request.builder(&contact).body(body), contact.lengthy());
        if let Some(length) = length {
            request = request.header(CONTENT_LENGTH, length);
        }
        contact.decode(contact.send(request, UPLOAD_TIME).await?).await
    }

    pub(crate) async fn download_from(&self, contact: Contact, id: &str) -> Result<ByteStream> {
        let response = self.request(Method::GET, &["v1", "files", id])?.open(contact.clone()).await?;
        Ok(Box::pin(contact.chunks(response, SILENCE).map_err(io::Error::other)))
    }
}
