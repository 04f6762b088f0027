//! Arithmetic expressions over the measures of one case.

/// Bounds the depth of a chain of operators; `MAX_DEPTH` bounds that of parentheses.
const MAX_BYTES: usize = 1000;
const MAX_DEPTH: usize = 32;

/// A parsed expression. Its value is `None` if an operand that it requires is missing, and NaN if
/// an operation is undefined.
#[derive(Debug, Clone)]
pub(crate) enum Expression {
    Number(f64),
    /// An index that the caller of [`Expression::parse_text`] assigned to a name.
    Variable(usize),
    Unary(fn(f64) -> f64, Box<Self>),
    Binary(BinaryOperation, Box<[Self; 2]>),
    /// The first argument that has a value.
    Coalesce(Vec<Self>),
    /// A condition, the value where it is non-zero, and optionally the value elsewhere.
    If(Vec<Self>),
}

type BinaryOperation = fn(f64, f64) -> f64;

/// The binary operators, in groups of increasing precedence.
const OPERATORS: [&[(&str, BinaryOperation)]; 3] = [
    &[
        ("<=", |a, b| f64::from(a <= b)),
        (">=", |a, b| f64::from(a >= b)),
        ("==", |a, b| f64::from(a == b)),
        ("!=", |a, b| f64::from(a != b)),
        ("<", |a, b| f64::from(a < b)),
        (">", |a, b| f64::from(a > b)),
    ],
    &[("+", |a, b| a + b), ("-", |a, b| a - b)],
    &[("*", |a, b| a * b), ("/", |a, b| a / b)],
];

impl Expression {
    /// Parses `text`. `resolve_name` returns the index of a variable, or an error message.
    pub(crate) fn parse_text(
        text: &str,
        resolve_name: &mut dyn FnMut(&str) -> Result<usize, String>,
    ) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("must be at most {MAX_BYTES} bytes long"));
        }
        let mut parser = Parser { rest: text, depth: 0, resolve_name };
        let expression = parser.parse_binary(0)?;
        match parser.rest.trim() {
            "" => Ok(expression),
            _ => Err(parser.format_error("an operator")),
        }
    }

    /// Evaluates the expression, with `get_variable` giving the value at each index.
    pub(crate) fn compute_value(&self, get_variable: &dyn Fn(usize) -> Option<f64>) -> Option<f64> {
        let compute = |operand: &Self| operand.compute_value(get_variable);
        let value = match self {
            Self::Number(value) => *value,
            Self::Variable(index) => get_variable(*index)?,
            Self::Unary(apply, operand) => apply(compute(operand)?),
            Self::Binary(apply, operands) => {
                let (left, right) = (compute(&operands[0])?, compute(&operands[1])?);
                // Comparisons, `min` and `max` would otherwise discard a NaN.
                if left.is_nan() || right.is_nan() { f64::NAN } else { apply(left, right) }
            }
            Self::Coalesce(arguments) => arguments.iter().find_map(compute)?,
            Self::If(arguments) => match compute(&arguments[0])? {
                condition if condition.is_nan() => condition,
                0.0 => compute(arguments.get(2)?)?,
                _ => compute(&arguments[1])?,
            },
        };
        Some(if value.is_finite() { value } else { f64::NAN })
    }
}

/// A recursive-descent parser.
struct Parser<'a, 'r> {
    rest: &'a str,
    depth: usize,
    resolve_name: &'r mut dyn FnMut(&str) -> Result<usize, String>,
}

impl<'a> Parser<'a, '_> {
    fn format_error(&self, expected: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {expected} at the end"),
            rest => format!("expected {expected} at `{rest:.20}`"),
        }
    }

    /// Consumes `token` if it is next.
    fn consume_token(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn parse_binary(&mut self, precedence: usize) -> Result<Expression, String> {
        let Some(operators) = OPERATORS.get(precedence) else { return self.parse_operand() };
        let mut left = self.parse_binary(precedence + 1)?;
        while let Some(&(_, apply)) = operators.iter().find(|(token, _)| self.consume_token(token))
        {
            left = Expression::Binary(apply, Box::new([left, self.parse_binary(precedence + 1)?]));
            // `a < b < c` is rejected, because languages disagree on its meaning.
            if precedence == 0 {
                break;
            }
        }
        Ok(left)
    }

    fn parse_operand(&mut self) -> Result<Expression, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("must be nested at most {MAX_DEPTH} deep"));
        }
        let operand = if self.consume_token("-") {
            Expression::Unary(|value| -value, Box::new(self.parse_operand()?))
        } else if self.consume_token("(") {
            let inner = self.parse_binary(0)?;
            self.consume_token(")").then_some(inner).ok_or_else(|| self.format_error("`)`"))?
        } else {
            match self.consume_word() {
                "" => return Err(self.format_error("a number or a measure")),
                word if is_number(word) => {
                    let number = word.parse().ok().filter(|number: &f64| number.is_finite());
                    Expression::Number(number.ok_or(format!("`{word}` is not a finite number"))?)
                }
                name if self.consume_token("(") => self.parse_call(name)?,
                name => Expression::Variable((self.resolve_name)(name)?),
            }
        };
        self.depth -= 1;
        Ok(operand)
    }

    /// Consumes a name, or a number with an optional exponent.
    fn consume_word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let is_in_word = |&(index, character): &(usize, char)| match character {
            '+' | '-' => is_number(text) && text[..index].ends_with(['e', 'E']),
            _ => is_name_character(character),
        };
        let (word, rest) = text.split_at(text.char_indices().take_while(is_in_word).count());
        self.rest = rest;
        word
    }

    fn parse_call(&mut self, name: &str) -> Result<Expression, String> {
        let mut arguments = vec![self.parse_binary(0)?];
        while self.consume_token(",") {
            arguments.push(self.parse_binary(0)?);
        }
        if !self.consume_token(")") {
            return Err(self.format_error("`,` or `)`"));
        }
        Ok(match (name, &arguments[..]) {
            ("abs", [x]) => Expression::Unary(f64::abs, Box::new(x.clone())),
            ("sqrt", [x]) => Expression::Unary(f64::sqrt, Box::new(x.clone())),
            ("min", [x, y]) => Expression::Binary(f64::min, Box::new([x.clone(), y.clone()])),
            ("max", [x, y]) => Expression::Binary(f64::max, Box::new([x.clone(), y.clone()])),
            ("coalesce", [_, _, ..]) => Expression::Coalesce(arguments),
            ("if", [_, _] | [_, _, _]) => Expression::If(arguments),
            _ => {
                return Err(format!(
                    "`{name}` with {} argument(s) is not one of: abs(x), sqrt(x), min(x, y), \
                     max(x, y), coalesce(x, y, ...), if(condition, x), if(condition, x, y)",
                    arguments.len()
                ));
            }
        })
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '.')
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '.'
}

/// Returns whether an expression can refer to `name`.
pub(crate) fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && !is_number(name) && name.chars().all(is_name_character)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Evaluates `text` with `x` = 3, `zero` = 0, and no value for `missing`.
    fn evaluate_text(text: &str) -> Result<Option<f64>, String> {
        let mut resolve_name = |name: &str| {
            let index = ["x", "zero", "missing"].iter().position(|known| *known == name);
            index.ok_or(format!("unknown `{name}`"))
        };
        let expression = Expression::parse_text(text, &mut resolve_name)?;
        Ok(expression.compute_value(&|index| [Some(3.0), Some(0.0), None][index]))
    }

    #[test]
    fn follows_precedence_and_propagates_missing_values() {
        for (text, expected) in [
            ("1 + 2 * x - 4 / 2 - 1", Some(4.0)),
            ("-(x - 1) * 2.5e-1", Some(-0.5)),
            ("x-1 >= 2", Some(1.0)),
            ("min(x, 1) + max(x, 1) * abs(-2) + sqrt(4)", Some(9.0)),
            ("zero * missing", None),
            ("coalesce(missing, x, 1)", Some(3.0)),
            ("if(zero, x / zero)", None),
            ("if(x > 1, 5, missing)", Some(5.0)),
            ("if(x != 3, 5, 6)", Some(6.0)),
        ] {
            assert_eq!(evaluate_text(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn undefined_operation_is_not_masked() {
        for text in ["x / zero > 1", "min(x / zero, 1)", "if(sqrt(-1), 1, 2)", "1 / (1 / zero)"] {
            assert!(evaluate_text(text).unwrap().unwrap().is_nan(), "{text}");
        }
    }

    #[test]
    fn errors_name_the_cause() {
        let nested = "(".repeat(900);
        let texts = ["", "x x", "(x", "1 < x < 5", "y", "1e999", "min(x)", "x × 2", &nested];
        insta::assert_snapshot!(texts.map(|text| evaluate_text(text).unwrap_err()).join("\n"), @r"
        expected a number or a measure at the end
        expected an operator at `x`
        expected `)` at the end
        expected an operator at `< 5`
        unknown `y`
        `1e999` is not a finite number
        `min` with 1 argument(s) is not one of: abs(x), sqrt(x), min(x, y), max(x, y), coalesce(x, y, ...), if(condition, x), if(condition, x, y)
        expected an operator at `× 2`
        must be nested at most 32 deep
        ");
    }
}
