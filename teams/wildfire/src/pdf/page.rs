//! What a page draws: its letters and its ruled lines, in points from its top left corner.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::page;
use hayro_interpret::kurbo::{Affine, BezPath, PathEl, PathSeg, Point, Rect, Shape};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, interpret_page,
};

/// A font's own units, for one em.
const EM: f64 = 1000.0;
/// A filled shape up to this thick is a line.
const THIN: f64 = 3.0;

pub struct Letter {
    pub text: String,
    /// Where it starts and ends along its baseline.
    pub x: (f64, f64),
    pub y: f64,
    pub size: f64,
}

#[derive(Default)]
pub struct Page {
    /// In the order in which they are drawn.
    pub letters: Vec<Letter>,
    /// Each is thin, and level or upright.
    pub rules: Vec<Rect>,
    pub unmapped: usize,
}

impl Page {
    pub fn read<'a>(page: &page::Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let (upright, bounds) =
            (Affine::new(page.initial_transform(true).as_coeffs()), Rect::new(0.0, 0.0, width.into(), height.into()));
        let mut drawn = Self::default();
        interpret_page(
            page,
            &mut Context::new(upright, bounds, cache, page.xref(), InterpreterSettings::default()),
            &mut drawn,
        );
        drawn
    }

    fn rule(&mut self, shape: Rect) {
        let (thickness, length) = (shape.width().min(shape.height()), shape.width().max(shape.height()));
        self.rules.extend((thickness <= THIN && length > THIN).then_some(shape));
    }
}

impl Device<'_> for Page {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        for glyph in run.glyphs() {
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.into(),
                Some(BfString::String(letters)) => letters,
                None => {
                    self.unmapped += 1;
                    char::REPLACEMENT_CHARACTER.into()
                }
            };
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let places = [(0.0, 0.0), (advance.map_or(EM / 2.0, f64::from), 0.0), (0.0, EM)];
            let [start, end, top] = places.map(|place| props.transform * glyph.transform() * Point::from(place));
            self.letters.push(Letter {
                text: unjoined(text),
                x: (start.x, end.x),
                y: start.y,
                size: start.distance(top),
            });
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'_>, mode: &DrawMode) {
        let path = props.transform * path;
        if let DrawMode::Fill(_) = mode {
            let shapes = path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
            return shapes.for_each(|shape| self.rule(shape.bounding_box()));
        }
        path.segments()
            .filter(|segment| matches!(segment, PathSeg::Line(_)))
            .for_each(|line| self.rule(line.bounding_box()));
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
}

/// A ligature as its letters, so that a search finds them.
fn unjoined(text: String) -> String {
    let letters = ["ff", "fi", "fl", "ffi", "ffl"];
    ('ﬀ'..='ﬄ')
        .zip(letters)
        .find(|(ligature, _)| text.starts_with(*ligature))
        .map_or(text, |(_, letters)| letters.into())
}
