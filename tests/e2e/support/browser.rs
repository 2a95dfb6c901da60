//! The user's part in a login in a browser.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use url::Url;

use super::Project;

pub type Fields = HashMap<String, String>;

pub fn fields_of(form: &str) -> Fields {
    url::form_urlencoded::parse(form.as_bytes()).into_owned().collect()
}

/// An `emend login` that waits for the browser.
pub struct WaitingLogin {
    /// The query of the address that the user is to open.
    pub asked: Fields,
    child: Child,
}

impl WaitingLogin {
    pub fn start(project: &Project, name: &str) -> Self {
        let mut child = project
            .emend()
            .args(["login", name])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let Some(address) = lines.find(|line| line.starts_with("http")) else {
            panic!("{}", String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr));
        };
        Self { asked: fields_of(Url::parse(&address).unwrap().query().unwrap()), child }
    }

    /// Follows the service's redirect with this query, and returns the page.
    pub fn redirect(&self, query: &str) -> String {
        let address = Url::parse(&self.asked["redirect_uri"]).unwrap();
        assert_eq!(address.host_str(), Some("127.0.0.1"));
        let mut connection = TcpStream::connect(("127.0.0.1", address.port().unwrap())).unwrap();
        write!(connection, "GET {}?{query} HTTP/1.1\r\nhost: x\r\n\r\n", address.path()).unwrap();
        let mut page = String::new();
        connection.read_to_string(&mut page).unwrap();
        page
    }

    /// Sends the right `state` and more, and returns all that the program then says.
    pub fn finish(self, query: &str) -> String {
        self.redirect(&format!("state={}&{query}", self.asked["state"]));
        let output = self.child.wait_with_output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}
