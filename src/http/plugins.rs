//! The catalog of plugins, and installing and removing them.

use std::path::PathBuf;

use actix_web::http::StatusCode;
use actix_web::web::{Data, Path};

use super::Api;
use super::input::{Body, Query};
use super::output::{Answer, CREATED, Json, Png};
use super::reply::ApiError;
use crate::actors::blocking;
use crate::actors::plugin::owner::manage::Installer;
use crate::actors::plugin::owner::{Describe, Get, ReadLog};
use crate::domain::plugins::{icon, no_such_plugin};
use crate::util::{files, ids, text};
use crate::wire::plugins::{Install, InstallAnswer, InstallQuery, LogAnswer, PluginsSnapshot, UninstallAnswer};

const INSTALL_LIMIT: usize = 64 << 10;
const LONGEST_SOURCE: usize = 16_384;

pub async fn list(api: Data<Api>) -> Answer<PluginsSnapshot> {
    Ok(Json(api.plugins.send(Describe).await?))
}

pub async fn install(
    api: Data<Api>,
    query: Query<InstallQuery>,
    body: Body<Install, INSTALL_LIMIT>,
) -> Answer<InstallAnswer, CREATED> {
    let read = async {
        let source = body.read().await?.source_directory;
        if !source.starts_with('/') || source.contains('\0') || text::utf16_len(&source) > LONGEST_SOURCE {
            return Err(ApiError::bad_request(format!(
                "sourceDirectory must be an absolute path of at most {LONGEST_SOURCE} characters."
            )));
        }
        Ok((PathBuf::from(source), query.read()?))
    };
    let (source, InstallQuery { allow_network }) = read.await.map_err(|error| error.coded("invalid_request"))?;
    let installed = api.manager.install(source, Installer::User { grants_network: allow_network }).await;
    let (plugin, _) = installed.map_err(|error| ApiError::refused(error).coded("install_failed"))?;
    Ok(Json(InstallAnswer { plugin }))
}

pub async fn uninstall(api: Data<Api>, name: Path<String>) -> Answer<UninstallAnswer> {
    match api.manager.uninstall(name.clone()).await {
        Ok(Some(plugin)) => Ok(Json(UninstallAnswer { plugin })),
        Ok(None) => Err(not_found(&name)),
        Err(error) => Err(ApiError::from(error).coded("uninstall_failed")),
    }
}

pub async fn log(api: Data<Api>, name: Path<String>) -> Answer<LogAnswer> {
    let log = api.plugins.send(ReadLog(name.clone())).await?;
    Ok(Json(LogAnswer { log: log.ok_or_else(|| ApiError::not_found(no_such_plugin(&name)))? }))
}

pub async fn icon(api: Data<Api>, path: Path<(String, String)>) -> Result<Png, ApiError> {
    let (folder, generation) = path.into_inner();
    let package = api.plugins.send(Get(folder.clone())).await?.ok_or_else(|| not_found(&folder))?;
    if package.icon.generation != generation {
        return Err(ApiError::new(StatusCode::CONFLICT, "The plugin has another icon now.").coded("stale_generation"));
    }
    let file = api.services.places.plugins.join(folder).join(&package.icon_path);
    let read = blocking(move || {
        Ok(Some(files::read(&file, icon::SIZE_LIMIT)?).filter(|bytes| ids::digest(bytes) == generation))
    });
    let unavailable = || {
        ApiError::refused("The icon's file has changed or is gone; install the plugin again.").coded("icon_unavailable")
    };
    read.await.ok().flatten().map(Png).ok_or_else(unavailable)
}

pub(super) fn not_found(name: &str) -> ApiError {
    ApiError::not_found(no_such_plugin(name)).coded("plugin_not_found")
}
