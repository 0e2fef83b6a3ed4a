//! What git knows of commits and their order.

use std::collections::{HashMap, HashSet};
use std::io::{Seek, Write};

use journal::{Commit, Lineage, Nanos, Timestamp};
use sha2::{Digest, Sha256};

use super::repository::{GitError, Repository, output};
use crate::files::at;

impl Repository {
    /// Runs git with a line for each item on its stdin, since there may be too many for arguments.
    fn text_for(
        &self,
        arguments: &[&str],
        lines: impl IntoIterator<Item = String>,
    ) -> Result<String, GitError> {
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        if text.is_empty() {
            return Ok(text);
        }
        let list = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(text.as_bytes())?;
            file.rewind().map(|()| file)
        };
        let list = list().map_err(at(&std::env::temp_dir()))?;
        // In a partial clone, git would fetch what it lacks.
        let printed = output(self.command().env("GIT_NO_LAZY_FETCH", "1").args(arguments).stdin(list))?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// With no subfolder and no suite.
    pub fn lineage(&self) -> Lineage {
        let root = || self.text(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).ok();
        Lineage {
            root: if self.is_shallow() { None } else { root() },
            remote: self.text(&["config", "--get", "remote.origin.url"]).ok().map(|url| remote_digest(&url)),
            branch: self.text(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok(),
            ..Lineage::default()
        }
    }

    /// The commits that `revisions` select, each before its parents.
    pub fn ancestors(&self, revisions: &[&str]) -> Result<Vec<String>, GitError> {
        let listing = self.text(&[&["rev-list", "--topo-order"], revisions, &["--"]].concat())?;
        Ok(listing.lines().map(Into::into).collect())
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    /// The tree of each of these commits that git has.
    pub fn trees<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a str>,
    ) -> Result<HashMap<&'a str, String>, GitError> {
        let is_id = |commit: &&str| {
            matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let ids: Vec<&str> = commits.into_iter().filter(is_id).collect();
        // From the commit alone, since a partial clone may lack the tree itself.
        let arguments = ["rev-list", "--no-walk=unsorted", "--ignore-missing", "--format=%H %T", "--stdin"];
        let listing = self.text_for(&arguments, ids.iter().map(|&id| id.into()))?;
        let trees: HashMap<&str, &str> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
        Ok(ids.into_iter().filter_map(|id| Some((id, (*trees.get(id)?).into()))).collect())
    }

    /// Those commits that are on no branch. git must have them all.
    pub fn abandoned<'a>(
        &self,
        commits: impl IntoIterator<Item = &'a str>,
    ) -> Result<HashSet<String>, GitError> {
        let arguments = ["rev-list", "--stdin", "--not", "--branches", "--remotes"];
        Ok(self.text_for(&arguments, commits.into_iter().map(Into::into))?.lines().map(Into::into).collect())
    }

    /// In the order given. git must have them all.
    pub fn describe<'a>(&self, commits: impl IntoIterator<Item = &'a str>) -> Result<Vec<Commit>, GitError> {
        let arguments = [
            "rev-list",
            "--no-walk=unsorted",
            "--stdin",
            "--encoding=UTF-8",
            "--format=%H%x00%at%x00%aN%x00%s",
        ];
        let commit = |line: &str| {
            let [id, seconds, author, subject] = line.splitn(4, '\0').collect::<Vec<_>>()[..] else {
                return None;
            };
            let authored = Timestamp(Nanos::from_secs(seconds.parse::<u32>().unwrap_or(0).into()));
            Some(Commit { id: id.into(), subject: subject.into(), author: author.into(), authored })
        };
        Ok(self
            .text_for(&arguments, commits.into_iter().map(Into::into))?
            .lines()
            .filter_map(commit)
            .collect())
    }
}

/// The same for each way to write one address. A digest, since an address may hold a token.
pub fn remote_digest(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest);
    let host_end = address.find('/').unwrap_or(address.len());
    let without_user = &address[address[..host_end].rfind('@').map_or(0, |at| at + 1)..];
    let plain =
        without_user.trim_end_matches('/').trim_end_matches(".git").replacen(':', "/", 1).to_lowercase();
    hex::encode(&Sha256::digest(plain)[..12])
}

#[cfg(test)]
mod tests {
    use super::remote_digest;

    #[test]
    fn a_remote_is_the_same_however_it_is_reached() {
        let plain = remote_digest("https://example.org/team/shop");
        for url in ["git@example.org:team/shop.git", "https://bot:token@example.org/Team/shop.git/"] {
            assert_eq!(remote_digest(url), plain);
        }
        assert_ne!(remote_digest("https://example.org/team/store"), plain);
    }
}
