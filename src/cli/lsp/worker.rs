//! The worker's process. It reads a `Setup` and then `Order`s, and writes `Report`s, each as a line
//! of JSON.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use serde::de::DeserializeOwned;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::parallel::Threads;
use crate::base::system;
use crate::cli::{Status, guard, output};
use crate::features::lsp::{Order, Report, Session};
use crate::workspace::Options;

pub(super) fn run(options: Options) -> Result<Status> {
    guard::report_to_parent();
    let setup =
        next_message().ok_or_else(|| Diagnostic::error("only the server may use `--worker`"))?;
    let session = Arc::new(Session::new(setup, options, report));
    let (sender, orders) = mpsc::channel();
    let [listener, watcher] = [session.clone(), session.clone()];
    thread::spawn(move || pass_on_orders(&listener, &sender));
    thread::spawn(move || watcher.watch_disk());
    Threads::all_cores().run(move || Ok(session.serve(&orders)))?;
    Ok(Status::Fine)
}

fn next_message<T: DeserializeOwned>() -> Option<T> {
    serde_json::from_str(&io::stdin().lines().next()?.ok()?).ok()
}

/// Runs beside the work, so that it can cancel it, and so that the worker never outlives the server.
fn pass_on_orders(session: &Session, orders: &Sender<Order>) -> ! {
    while let Some(order) = next_message() {
        match order {
            Order::Ask(..) => session.control.set_cancelled(false),
            Order::Cancel => session.control.set_cancelled(true),
            Order::Buffer(..) => {}
        }
        let _ = orders.send(order);
    }
    system::fail_at_once()
}

fn report(report: &Report) {
    let line = serde_json::to_string(report).expect("a report is plain data") + "\n";
    // If the server is gone, the end of its orders ends the worker.
    let _ = output::print(&line);
}
