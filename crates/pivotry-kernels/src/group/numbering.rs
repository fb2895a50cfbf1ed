//! A spread's running count: which output row and which slot each input row takes.

/// Rows must arrive in input order.
pub(super) struct Numbering {
    size: u32,
    /// For each group, its latest output row and the slots of it that are taken.
    open: Vec<(u32, u32)>,
    /// For each output row, its group and its number within that group.
    rows: Vec<(u32, u32)>,
    widest: u32,
}

impl Numbering {
    pub(super) fn new(size: Option<usize>) -> Self {
        let size = size.and_then(|size| size.try_into().ok()).unwrap_or(u32::MAX);
        Self { size, open: Vec::new(), rows: Vec::new(), widest: 0 }
    }

    pub(super) fn rows(&self) -> &[(u32, u32)] {
        &self.rows
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.open.as_slice()) + size_of_val(self.rows.as_slice())
    }

    /// The most slots that any row has taken.
    pub(super) fn widest(&self) -> usize {
        self.widest as usize
    }

    /// The output row and the slot for each of these rows of `group_count` groups.
    pub(super) fn number(&mut self, groups: &[u32], group_count: usize) -> (Vec<u32>, Vec<u32>) {
        self.open.resize(group_count, (0, 0));
        let places = groups.iter().map(|&group| {
            let (row, taken) = &mut self.open[group as usize];
            if *taken == 0 || *taken == self.size {
                let number = if *taken == 0 { 0 } else { self.rows[*row as usize].1 + 1 };
                (*row, *taken) = (self.rows.len() as u32, 0);
                self.rows.push((group, number));
            }
            *taken += 1;
            self.widest = self.widest.max(*taken);
            (*row, *taken - 1)
        });
        places.unzip()
    }
}
