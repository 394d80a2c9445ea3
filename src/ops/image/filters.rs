//! The ways to resize one axis. Positions are worked out in float32, since ND4J's choice of pixels depends on that.

use std::f64::consts::PI;

use crate::array::{DType, Tensor};
use crate::compute::image::Filter;
use crate::compute::{Map, formula};
use crate::error::Result;

/// Where output pixel `i` lies in the input.
#[derive(Clone, Copy, PartialEq)]
pub enum Grid {
    /// At `i * scale`.
    Origins,
    /// The first pixels coincide, and so do the last.
    Corners,
    /// The images' edges coincide.
    Centres,
    /// The same, but counted from the input's edge rather than from the centre of its first pixel.
    CentresFromEdge,
}

/// A filter kernel: the weight at each distance from the centre.
#[derive(Clone, Copy)]
pub enum FilterKernel {
    Triangle,
    /// Keys's cubic, with its slope at a distance of 1.
    Keys(f64),
    Mitchell,
    Gaussian,
    Lanczos(f64),
}

impl FilterKernel {
    fn radius(self) -> f64 {
        match self {
            Self::Triangle => 1.0,
            Self::Gaussian => 1.5,
            Self::Keys(_) | Self::Mitchell => 2.0,
            Self::Lanczos(radius) => radius,
        }
    }

    fn weights(self, x: &Tensor) -> Result<Tensor> {
        let line = |slope: f64, offset: f64| Map::new(formula::Affine).of(x).parameters([slope, offset]).run();
        let sinc = |frequency: f64| {
            let angle = x.mul(frequency)?;
            angle.choose(&angle.map(formula::Sin)?.div(&angle)?, 1)
        };
        // Up to 1 it is `peak` plus a line times `x^2`, and from there on another line times `(x - 2)^2`.
        let cubic = |peak: f64, near: Tensor, far: Tensor| {
            x.less(1)?.choose(&near.mul(&x.square()?)?.add(peak)?, &far.mul(&x.sub(2)?.square()?)?)
        };
        let weights = match self {
            Self::Triangle => x.rsub(1)?,
            Self::Keys(slope) => cubic(1.0, line(slope + 2.0, -slope - 3.0)?, line(slope, -slope)?)?,
            Self::Mitchell => cubic(16.0, line(21.0, -36.0)?, line(-7.0, 8.0)?)?.div(18)?,
            Self::Gaussian => x.square()?.mul(-2)?.exp()?,
            Self::Lanczos(radius) => sinc(PI)?.mul(&sinc(PI / radius)?)?,
        };
        x.less(self.radius())?.choose(&weights, 0)
    }
}

/// [`FilterKernel::Keys`] at one distance, of up to 2.
fn keys(slope: f64, x: f64) -> f64 {
    if x < 1.0 { 1.0 + x * x * ((slope + 2.0) * x - slope - 3.0) } else { slope * (x - 1.0) * (x - 2.0).powi(2) }
}

/// One axis, before and after.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub from: usize,
    pub to: usize,
    pub grid: Grid,
    /// Of the weights.
    pub dtype: DType,
}

impl Stretch {
    fn scale(self) -> f32 {
        let ends = usize::from(self.grid == Grid::Corners && self.to > 1);
        self.from.saturating_sub(ends) as f32 / (self.to - ends) as f32
    }

    fn position(self, pixel: usize) -> f32 {
        match self.grid {
            Grid::Origins | Grid::Corners => pixel as f32 * self.scale(),
            Grid::Centres => (pixel as f32 + 0.5) * self.scale() - 0.5,
            Grid::CentresFromEdge => (pixel as f32 + 0.5) * self.scale(),
        }
    }

    /// The input pixel at or before an output pixel, and how far before.
    fn split(self, pixel: usize) -> (i64, f64) {
        let position = f64::from(self.position(pixel));
        (position.floor() as i64, position - position.floor())
    }

    /// Drops the sources beyond the edges, and scales the rest to sum to 1.
    fn inside(self, sources: impl Iterator<Item = (i64, f64)>) -> Vec<(i64, f64)> {
        let mut kept: Vec<_> = sources.filter(|(at, _)| (0..self.from as i64).contains(at)).collect();
        let total: f64 = kept.iter().map(|(_, weight)| weight).sum();
        if total != 0.0 {
            kept.iter_mut().for_each(|(_, weight)| *weight /= total);
        }
        kept
    }

    pub fn nearest(self, round: fn(f32) -> f32) -> Vec<i64> {
        (0..self.to).map(|pixel| (round(self.position(pixel)) as i64).min(self.from as i64 - 1).max(0)).collect()
    }

    pub fn linear(self) -> Result<Filter> {
        Filter::listed([self.from, self.to], self.dtype, |pixel| {
            let (before, share) = self.split(pixel);
            [(before, 1.0 - share), (before + 1, share)]
        })
    }

    /// Pixels beyond an edge are left out, or else repeat it.
    pub fn cubic(self, slope: f64, excludes_outside: bool) -> Result<Filter> {
        /// ND4J, like TensorFlow, looks its weights up in a table with this many steps for each pixel.
        const STEPS: f64 = 1024.0;
        Filter::listed([self.from, self.to], self.dtype, |pixel| {
            let (before, share) = self.split(pixel);
            let share = (share * STEPS).round() / STEPS;
            let sources = (-1..=2).map(|tap| (before + tap, keys(slope, (tap as f64 - share).abs())));
            if excludes_outside { self.inside(sources) } else { sources.collect() }
        })
    }

    /// The mean of what each output pixel covers.
    pub fn area(self) -> Result<Filter> {
        let scale = self.scale();
        Filter::listed([self.from, self.to], self.dtype, |pixel| {
            let [start, end] = [pixel, pixel + 1].map(|edge| f64::from(edge as f32 * scale));
            let covered = move |at: f64| (end.min(at + 1.0) - start.max(at)) / f64::from(scale);
            let first = start.floor() as i64;
            let pixels = first..(end.ceil() as i64).max(first + 1);
            pixels.map(move |at| (at, if scale == 0.0 { 1.0 } else { covered(at as f64) }))
        })
    }

    /// Antialiasing widens the window by as much as the image shrinks.
    pub fn windowed(self, window: FilterKernel, antialias: bool) -> Result<Filter> {
        let scale = 1.0 / (self.to as f32 / self.from as f32);
        let width = if antialias { f64::from(scale.max(1.0)) } else { 1.0 };
        let centre = |pixel: usize| f64::from((pixel as f32 + 0.5) * scale) - 0.5;
        let weights = |distances: &Tensor| window.weights(&distances.div(width)?);
        Filter::windowed([self.from, self.to], self.dtype, centre, window.radius() * width, weights)
    }
}
