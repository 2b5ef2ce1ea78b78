//! What Java needs to know to turn a trace into a list of calls. The runtime's `list` runs that.

use crate::elementwise::Elementwise;
use crate::fusion::Fusion;
use crate::reduction::Statistic::*;
use crate::{Kernel, Op, Writes};

pub mod tag {
    tandem_base::shared_constants! {
        /// A slot for a tensor that is the same in each run.
        CAPTURED: i64 = 0;
        /// A slot for a tensor that may be another one in each run.
        ARGUMENT: i64 = 1;
        /// A slot for a number that each run is given.
        NUMBER: i64 = 2;
        TEMPORARY: i64 = 3;
        RESULT: i64 = 4;
        /// In the place of a slot, for a number that the step's signature holds.
        NO_SLOT: i64 = -1;
    }
}

tandem_base::shared_enum! {
    /// How an op can be joined with its neighbours.
    pub enum Role {
        Other = 0,
        /// A step of a fused op.
        Row = 1,
        Copy = 2,
        Fused = 3,
        /// A reduction that reads each element once.
        Fold = 4,
        FusedFold = 5,
        /// It keeps some of what its outputs held.
        Update = 6,
    }
}

impl Role {
    pub fn of(op: &Op) -> Self {
        match op.kernel {
            Kernel::Elementwise(Elementwise::Row(_)) => Self::Row,
            Kernel::Elementwise(Elementwise::Copy) => Self::Copy,
            Kernel::Fusion(Fusion::Map) => Self::Fused,
            Kernel::Fusion(Fusion::Reduce) => Self::FusedFold,
            Kernel::Reduction(reduction) => match reduction.statistic {
                Variance | Deviation | LogSumExp | Median | Quantile | Quantiles => Self::Other,
                _ => Self::Fold,
            },
            _ if op.writes == Writes::Update => Self::Update,
            _ => Self::Other,
        }
    }
}
