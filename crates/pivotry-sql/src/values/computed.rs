//! A closure over Arrow arrays as a DataFusion function.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result as EngineResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature,
    Volatility, lit,
};
use pivotry_base::Result;
use pivotry_base::coded::plain;
use pivotry_kernels::expr::Value;

use crate::error::carried;

/// Arguments are checked and converted before a function is made, so DataFusion need not.
pub static ANY_ARGUMENTS: LazyLock<Signature> = LazyLock::new(|| {
    let counts = vec![TypeSignature::Nullary, TypeSignature::VariadicAny];
    Signature::one_of(counts, Volatility::Immutable)
});

type Compute = dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync;

/// A function for arguments of known types. DataFusion takes two of one name and type for equal, so
/// whatever else decides the result must be among the arguments.
pub struct Computed {
    name: String,
    data_type: DataType,
    compute: Box<Compute>,
    /// Whether it warns of values that it meets, and so must meet only those of real rows.
    pub reports: bool,
}

impl Computed {
    /// `compute` gets the arguments and the number of rows.
    pub fn new(
        name: &str,
        data_type: DataType,
        compute: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.to_owned(), data_type, compute: Box::new(compute), reports: false }
    }

    /// The function that an expression calls, if it is one of these.
    pub fn of(expr: &Expr) -> Option<&Self> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.func.inner().downcast_ref()
    }

    /// The type of the result.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// A call, or its value if all arguments are literals.
    pub fn call(self, args: Vec<Expr>) -> Expr {
        let constant = |arg: &Expr| Some(ColumnarValue::Scalar(arg.as_literal()?.clone()));
        let constants: Option<Vec<_>> = args.iter().map(constant).collect();
        // A failure waits for evaluation, since no row may ever need this value.
        match constants.map(|constants| self.evaluate(constants, 1)) {
            Some(Ok(ColumnarValue::Scalar(value))) => lit(value),
            _ => ScalarUDF::new_from_impl(self).call(args),
        }
    }

    fn evaluate(&self, args: Vec<ColumnarValue>, rows: usize) -> EngineResult<ColumnarValue> {
        let value = |arg| match arg {
            ColumnarValue::Array(array) => Ok(Value::new(array, false)),
            ColumnarValue::Scalar(scalar) => Ok(Value::new(scalar.to_array()?, true)),
        };
        let values = args.into_iter().map(value).collect::<EngineResult<Vec<_>>>()?;
        let is_constant = values.iter().all(Value::is_constant);
        let result = (self.compute)(&values, if is_constant { 1 } else { rows })
            .and_then(|result| plain(&result, &self.data_type))
            .map(with_one_nan)
            .map_err(carried)?;
        Ok(match is_constant {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}

/// The processor's own NaN has a sign, with which DataFusion would sort it first and not last.
fn with_one_nan(array: ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float64Type>() {
        Some(doubles) if doubles.values().iter().fold(false, |any, x| any | x.is_nan()) => {
            Arc::new(doubles.unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x }))
        }
        _ => array,
    }
}

impl ScalarUDFImpl for Computed {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, _: &[DataType]) -> EngineResult<DataType> {
        Ok(self.data_type.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> EngineResult<ColumnarValue> {
        self.evaluate(call.args, call.number_rows)
    }
}

impl PartialEq for Computed {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.data_type == other.data_type
    }
}

impl Eq for Computed {}

impl Hash for Computed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Computed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
