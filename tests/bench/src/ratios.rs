//! How one side's figures compare with the other's.

/// The first of each pair over the second.
#[derive(Clone, Copy)]
pub(crate) struct Ratios {
    /// Of the sums.
    pub(crate) total: f64,
    /// The geometric mean.
    pub(crate) mean: f64,
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl Ratios {
    pub(crate) fn of(pairs: &[[f64; 2]]) -> Self {
        let each = || pairs.iter().map(|[first, second]| first / second);
        let [first, second] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>());
        Self {
            total: first / second,
            mean: (each().map(f64::ln).sum::<f64>() / pairs.len() as f64).exp(),
            least: each().fold(f64::INFINITY, f64::min),
            most: each().fold(0.0, f64::max),
        }
    }
}

impl std::fmt::Display for Ratios {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { total, mean, least, most } = self;
        write!(f, "{total:.2} times in total, {mean:.2} in geometric mean, from {least:.2} to {most:.2}")
    }
}
