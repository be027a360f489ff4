//! What a dispatch is to do: one workgroup for each job of a table.

use super::Address;
use super::shared::uniform;

/// Threads in a workgroup: the most that WebGPU guarantees.
pub const WORKGROUP_SIZE: u32 = 256;
/// Workgroups along one side of a dispatch: the most that WebGPU guarantees.
const LONGEST_ROW: u32 = 65_535;

uniform! {
    /// The uniform of one dispatch.
    pub struct Launch {
        /// In the `tables` that the kernel is bound to.
        pub first_job: Address,
        pub job_count: u32,
        /// Workgroups in a row of the dispatch.
        pub row_length: u32,
        /// The first substep that it works on.
        pub substep: u32,
        /// How many substeps it works on.
        pub substeps: u32,
        /// Which time this is, for a kernel that runs several times in a substep; or what else the kernel says.
        pub pass_index: u32,
    }
}

impl Launch {
    pub fn new(first_job: Address, job_count: u32) -> Self {
        let row_length = job_count.div_ceil(job_count.div_ceil(LONGEST_ROW).max(1));
        Self { first_job, job_count, row_length, substep: 0, substeps: 1, pass_index: 0 }
    }
}
