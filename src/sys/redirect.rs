//! A login in a browser ends with a redirect to this machine (RFC 8252). This module listens for that.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Url;

use super::http::is_loopback;
use crate::api::text::one_line;

const LOGIN_TIME: Duration = Duration::from_secs(600);
const REQUEST_TIME: Duration = Duration::from_secs(10);
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 16;

pub struct RedirectListener {
    listener: TcpListener,
    /// The address to which the service is to send the browser.
    pub address: Url,
}

impl RedirectListener {
    /// Listens at an `http://` address on this machine. Port 0 stands for any that is free.
    pub async fn bind(address: &str) -> io::Result<Self> {
        let url = Url::parse(address).ok().filter(|url| url.scheme() == "http" && is_loopback(url));
        let mut address = url.ok_or_else(|| {
            io::Error::other("the redirect must go to http://127.0.0.1 or http://localhost")
        })?;
        let port = address.port_or_known_default().unwrap_or_default();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))?;
        // This fails only for an address that has no host.
        let _ = address.set_port(Some(listener.local_addr()?.port()));
        Ok(Self { listener, address })
    }

    /// Waits for the redirect that carries `state`, and returns its whole address. Any other request is turned away,
    /// so that no other program or page can end the login or slip its own code in.
    pub async fn wait(&self, state: &str) -> io::Result<Url> {
        let redirect = timeout(LOGIN_TIME, self.accept(state)).await;
        let redirect =
            redirect.map_err(|_| io::Error::other("nothing came from the browser in ten minutes"))??;
        match parameter(&redirect, "error_description").or_else(|| parameter(&redirect, "error")) {
            Some(problem) => Err(io::Error::other(one_line(&problem, 200))),
            None => Ok(redirect),
        }
    }

    async fn accept(&self, state: &str) -> io::Result<Url> {
        // A browser may open a connection ahead of time and send nothing on it.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(timeout(REQUEST_TIME, answer(accepted?.0, self.address.clone(), state.to_owned())));
                }
                Some(answered) = connections.join_next() => {
                    if let Ok(Ok(Some(redirect))) = answered {
                        return Ok(redirect);
                    }
                }
            }
        }
    }
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(known, _)| known == name).map(|(_, value)| value.into_owned())
}

async fn answer(mut connection: TcpStream, address: Url, state: String) -> Option<Url> {
    let mut lines = BufReader::new((&mut connection).take(MAX_REQUEST_BYTES)).lines();
    let first_line = lines.next_line().await.ok()??;
    // Closing a connection with unread input would reset it before the browser has the page.
    while !lines.next_line().await.ok()??.is_empty() {}
    let asked = address.join(first_line.strip_prefix("GET ")?.split(' ').next()?).ok()?;
    let is_ours = asked.path() == address.path() && parameter(&asked, "state") == Some(state);
    let (status, page) = if is_ours {
        ("200 OK", "You can close this page, and return to emend.")
    } else {
        ("400 Bad Request", "This is not the login that emend is waiting for.")
    };
    let head = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", page.len());
    // The login counts even if the browser has gone.
    let _ = connection.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{page}").as_bytes()).await;
    is_ours.then_some(asked)
}
