//! A scatter plot of our figures against a peer's, as SVG.

use std::fmt::Write;

/// The side of a panel's square, and the room around it, in pixels.
const SIDE: f64 = 300.0;
const MARGIN: f64 = 55.0;

/// One square with logarithmic axes.
pub(crate) struct Panel<'a> {
    pub(crate) title: &'a str,
    /// Ours and theirs.
    pub(crate) points: Vec<[f64; 2]>,
    /// Ratios of theirs to ours, each of which is drawn as a line.
    pub(crate) guides: &'a [(f64, &'a str)],
}

pub(crate) fn svg(peer: &str, panels: &[Panel<'_>]) -> String {
    let (step, mut text) = (SIDE + 2.0 * MARGIN, String::new());
    let size = format!(r#"width="{}" height="{step}""#, step * panels.len() as f64);
    _ = writeln!(text, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">"#);
    _ = writeln!(text, r#"<rect {size} fill="white"/>"#);
    for (index, panel) in panels.iter().enumerate() {
        _ = writeln!(text, r#"<g transform="translate({} {MARGIN})">"#, index as f64 * step + MARGIN);
        panel.draw(peer, &mut text);
        text += "</g>\n";
    }
    text + "</svg>\n"
}

impl Panel<'_> {
    fn draw(&self, peer: &str, text: &mut String) {
        let powers = || self.points.iter().flatten().map(|figure| figure.log10());
        let (low, high) = (powers().fold(f64::MAX, f64::min).floor(), powers().fold(f64::MIN, f64::max).ceil());
        let place = |power: f64| (power - low) / (high - low) * SIDE;
        let mut label = |x: f64, y: f64, anchor: &str, words: &str| {
            _ = writeln!(text, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{words}</text>"#);
        };
        label(SIDE / 2.0, -28.0, "middle", self.title);
        label(SIDE / 2.0, SIDE + 36.0, "middle", peer);
        label(0.0, -10.0, "end", "opsmith");
        for power in low as i32..=high as i32 {
            let (at, figure) = (place(power.into()), 10f64.powi(power).to_string());
            label(at, SIDE + 16.0, "middle", &figure);
            label(-6.0, SIDE - at + 4.0, "end", &figure);
        }
        let shift = |ratio: f64| place(low + ratio.log10());
        self.guides.iter().for_each(|&(ratio, name)| label(SIDE + 4.0, shift(ratio) + 4.0, "start", name));
        for shift in self.guides.iter().map(|&(ratio, _)| shift(ratio)) {
            _ = writeln!(
                text,
                r#"<path d="M{shift:.0} {SIDE}L{SIDE} {shift:.0}" stroke="gray" stroke-dasharray="4"/>"#
            );
        }
        _ = writeln!(text, r#"<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="gray"/>"#);
        for [y, x] in self.points.iter().map(|point| point.map(|figure| place(figure.log10()))) {
            _ = writeln!(text, r#"<circle cx="{x:.1}" cy="{:.1}" r="3" fill="teal" opacity="0.6"/>"#, SIDE - y);
        }
    }
}
