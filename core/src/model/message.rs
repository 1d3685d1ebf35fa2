//! Sentences with numbers in them for compile errors, since a constant `panic!` cannot format.

/// A short text built in a constant function. What does not fit is left out.
#[derive(Clone, Copy)]
pub struct Message {
    bytes: [u8; 256],
    length: usize,
}

impl Message {
    pub const fn new() -> Self {
        Self { bytes: [0; 256], length: 0 }
    }

    pub const fn text(mut self, text: &str) -> Self {
        let (_, free) = self.bytes.split_at_mut(self.length);
        if let Some((place, _)) = free.split_at_mut_checked(text.len()) {
            place.copy_from_slice(text.as_bytes());
            self.length += text.len();
        }
        self
    }

    pub const fn number(self, number: usize) -> Self {
        const DIGITS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
        let leading = if number < 10 { self } else { self.number(number / 10) };
        leading.text(DIGITS[number % 10])
    }

    /// Writes `28x28`.
    pub const fn sizes(self, sizes: &[usize]) -> Self {
        match sizes {
            [] => self,
            [last] => self.number(*last),
            [first, rest @ ..] => self.number(*first).text("x").sizes(rest),
        }
    }

    pub const fn as_str(&self) -> &str {
        match core::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => "",
        }
    }
}
