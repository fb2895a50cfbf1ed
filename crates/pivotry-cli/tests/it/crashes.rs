//! An incremental job that is killed at random moments, and run twice at once, while rows keep arriving.
//!
//! `PIVOTRY_KILLS=200` makes a longer run.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, UNIX_EPOCH};

use fastrand::Rng;

use crate::shell::{PROGRAM, Shell, entries};

const STEPS: &str = "steps: [aggregate: {by: key, agg: [count(*), count_distinct(id), sum(id)]}]";

const ROLLUP: &str = "collection: {id: a, append: true, rollup: [aggregate: {by: key, agg: [
    sum(count) as count, sum(count_distinct_id) as count_distinct_id, sum(sum_id) as sum_id]}]}";

/// Rows whose ids count from 1, so that one lost or counted twice shows in the totals.
struct Feed {
    shell: Shell,
    rng: Rng,
    output: &'static str,
    /// The number of rows after each arrival.
    totals: Vec<u64>,
}

impl Feed {
    /// Adds rows to the log, or as a new file.
    fn arrive(&mut self) {
        let name = if self.rng.bool() { "log".to_owned() } else { self.rng.u32(..).to_string() };
        let path = self.shell.path(&format!("in/{name}.csv"));
        let mut text = if path.exists() { String::new() } else { "key,id\n".to_owned() };
        let rows = self.rows();
        self.totals.push(rows + self.rng.u64(1..40));
        text.extend((rows + 1..=self.rows()).map(|id| format!("k{},{id}\n", id % 3)));
        let mut file = File::options().append(true).create(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        // A run first waits for a file that was just written, and a kill is wasted on that.
        file.set_modified(UNIX_EPOCH + Duration::from_secs(self.rows())).unwrap();
    }

    fn rows(&self) -> u64 {
        self.totals.last().copied().unwrap_or(0)
    }

    fn start(&self) -> Child {
        let mut command = Command::new(PROGRAM);
        command.args(["run", "job.yaml", "-o", self.output]).current_dir(self.shell.path(""));
        command.stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Waits for a run, and says whether it was killed. None may fail, rebuild or find its output changed.
    fn ended(run: Child) -> bool {
        let ended = run.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ended.stderr), "");
        assert!(matches!(ended.status.code(), None | Some(0)));
        ended.status.code().is_none()
    }

    /// The rows in the output, each of which it must hold once.
    fn counted(&self) -> u64 {
        let sums = "sum(count), sum(count_distinct_id), sum(sum_id)";
        let text = self.shell.output(&format!("pivotry aggregate {} --agg '{sums}'", self.output));
        let rows = text.lines().nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
        assert!(text.ends_with(&format!("\n{rows},{rows},{}\n", rows * (rows + 1) / 2)), "{text}");
        rows
    }

    /// Kills so many runs. With `deletes`, the files that a whole run has counted are removed.
    fn kill(&mut self, mut kills: u32, deletes: bool) {
        while kills > 0 {
            self.arrive();
            let began = Instant::now();
            assert_eq!([self.start(), self.start()].map(Self::ended), [false, false]);
            let (time, mut counted) = (began.elapsed(), self.counted());
            assert_eq!(counted, self.rows());
            let files = entries(&self.shell.path("in")).into_iter();
            let done = files.filter(|file| deletes && !file.ends_with("log.csv"));
            done.for_each(|file| fs::remove_file(file).unwrap());

            for _ in 0..4 {
                self.arrive();
                let runs: Vec<_> = (0..self.rng.usize(1..=2)).map(|_| self.start()).collect();
                for mut run in runs {
                    std::thread::sleep(time.mul_f64(self.rng.f64()));
                    run.kill().unwrap();
                    kills = kills.saturating_sub(Self::ended(run).into());
                }
                let before = std::mem::replace(&mut counted, self.counted());
                assert!(counted >= before && self.totals.contains(&counted));
            }
        }
        assert!(!Self::ended(self.start()));
        assert_eq!(self.counted(), self.rows());
    }
}

#[test]
fn no_row_is_lost_or_counted_twice() {
    let kills: u32 = std::env::var("PIVOTRY_KILLS").map_or(10, |kills| kills.parse().unwrap());
    for (output, keys) in [
        ("out.csv", ""),
        ("out", "keep_deleted: true\nwrite: {partition_by: key}"),
        ("out.parquet", ROLLUP),
    ] {
        let shell = Shell::empty();
        fs::create_dir(shell.path("in")).unwrap();
        shell.write("job.yaml", &format!("input: in\nincremental: true\n{keys}\n{STEPS}"));
        let mut feed = Feed { shell, rng: Rng::with_seed(1), output, totals: Vec::new() };
        feed.kill(kills.div_ceil(3), !keys.is_empty());
        assert_eq!(entries(&feed.shell.path("")).len(), 4, "the job, its input, output and state");
    }
}
