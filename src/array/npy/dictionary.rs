//! The Python dictionary in an npy header, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.

use crate::array::Shape;
use crate::error::{Error, Result};
use crate::{ensure, invalid};

pub struct Dictionary {
    pub descr: String,
    pub fortran_order: bool,
    pub shape: Shape,
}

impl Dictionary {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        Rest(text).list(["{", "}"], |rest| {
            let key = rest.string()?;
            rest.expect(":")?;
            match key {
                "descr" => {
                    ensure!(!rest.skip("["), "ND4J has no type for a structured NumPy array");
                    descr = Some(rest.string()?.to_owned());
                }
                "fortran_order" => fortran_order = Some(rest.boolean()?),
                "shape" => shape = Some(rest.sizes()?),
                _ => return Err(rest.malformed("no keys but descr, fortran_order and shape")),
            }
            Ok(())
        })?;
        let missing = |key| invalid!("the npy header has no '{key}'");
        Ok(Self {
            descr: descr.ok_or_else(|| missing("descr"))?,
            fortran_order: fortran_order.ok_or_else(|| missing("fortran_order"))?,
            shape: shape.ok_or_else(|| missing("shape"))?,
        })
    }
}

/// The text that is still to be read.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn malformed(&self, expected: &str) -> Error {
        let found: String = self.0.trim().chars().take(24).collect();
        invalid!("the npy header is malformed: expected {expected} at {found:?}")
    }

    /// Whether the token was next.
    fn skip(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.malformed(token)) }
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list(&mut self, [open, close]: [&str; 2], mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote));
        let (string, rest) =
            quote.and_then(|quote| self.0.split_once(quote)).ok_or_else(|| self.malformed("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        let word = ["True", "False"].into_iter().find(|word| self.skip(word));
        word.map(|word| word == "True").ok_or_else(|| self.malformed("True or False"))
    }

    fn sizes(&mut self) -> Result<Shape> {
        let mut sizes = Shape::new();
        self.list(["(", ")"], |rest| {
            let text = rest.0.trim_start();
            let (digits, after) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            sizes.push(digits.parse().map_err(|_| rest.malformed("a size"))?);
            // Python 2 marks long integers.
            rest.0 = after.strip_prefix('L').unwrap_or(after);
            Ok(())
        })?;
        Ok(sizes)
    }
}
