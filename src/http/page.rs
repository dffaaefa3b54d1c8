//! The web page's files.

use std::borrow::Cow;
use std::path::Path;

use actix_web::{HttpRequest, HttpResponse};
use include_dir::{Dir, include_dir};

use super::output::PageFile;
use super::reply::ApiError;
use crate::actors::blocking;
use crate::domain::plugins::strip;

static FOLDERS: [(&str, Dir); 2] = [
    ("web/", include_dir!("$CARGO_MANIFEST_DIR/web")),
    ("sdk/connect/src/", include_dir!("$CARGO_MANIFEST_DIR/sdk/connect/src")),
];
const MEDIA_TYPES: [(&str, &str); 5] = [
    (".html", "text/html; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".ts", "text/javascript; charset=utf-8"),
    (".mjs", "text/javascript; charset=utf-8"),
    (".svg", "image/svg+xml"),
];
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
    connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
/// The shell of a plugin's application. It has no origin, and can fetch nothing.
const FRAME: &str = "web/frame.html";
const FRAME_POLICY: &str = "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline' blob: data:; \
    style-src 'unsafe-inline' blob: data:; img-src blob: data:; font-src blob: data:; form-action 'none'; \
    frame-ancestors 'self'";
/// No directive of the policy above covers WebRTC.
const FRAME_CONNECTIONS: (&str, &str) = ("connection-allowlist", "(response-origin);webrtc=block");

/// A debug build reads the checkout, so that work on the page needs no rebuild.
fn source(path: &str) -> Option<Cow<'static, [u8]>> {
    #[cfg(debug_assertions)]
    if let Ok(bytes) = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)) {
        return Some(bytes.into());
    }
    FOLDERS.iter().find_map(|(prefix, folder)| Some(folder.get_file(path.strip_prefix(prefix)?)?.contents().into()))
}

pub async fn file(request: HttpRequest) -> Result<PageFile, ApiError> {
    let unknown = || ApiError::not_found("There is no such file.");
    let path = match &request.path()[1..] {
        "" => "web/index.html".to_owned(),
        path => path.to_owned(),
    };
    let known = MEDIA_TYPES.iter().find(|(extension, _)| path.ends_with(extension) && !path.contains(".."));
    let &(_, media_type) = known.ok_or_else(unknown)?;
    let policy = if path == FRAME { FRAME_POLICY } else { PAGE_POLICY };
    let mut response = HttpResponse::Ok();
    if path == FRAME {
        response.insert_header(FRAME_CONNECTIONS);
    }
    let read = blocking(move || {
        let Some(bytes) = source(&path) else { return Ok(None) };
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Some(if path.ends_with(".ts") {
            strip::strip(Path::new(&path), text).map_err(anyhow::Error::msg)?
        } else {
            text
        }))
    });
    let headers = [
        ("content-type", media_type),
        ("content-security-policy", policy),
        ("cache-control", "no-cache"),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
    ];
    for header in headers {
        response.insert_header(header);
    }
    Ok(PageFile(response.body(read.await?.ok_or_else(unknown)?)))
}
