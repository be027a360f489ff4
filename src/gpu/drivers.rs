//! Workarounds for single drivers, on the Rust side. Those within shaders are in `shaders/drivers/`.

/// The most substeps that one dispatch takes. Mesa's software driver ends a thread's loops after 65,535 turns in all.
pub const SUBSTEPS_AT_ONCE: u32 = 40;

/// The threads that share out a contact point's contacts. A card needs several to be kept busy, while a software adapter pays for every
/// thread that is idle.
pub fn threads_for_each_point(gpu: &super::Gpu) -> u32 {
    if gpu.is_software() { 1 } else { 4 }
}

/// The most samples of an anisotropic filter. In Mesa 22's software driver that filter takes seconds over faces that are seen edge on. It is
/// left on for the software drivers of Mesa 25 and later.
pub fn anisotropy(gpu: &super::Gpu) -> u16 {
    let info = gpu.device().adapter_info();
    let version = info.driver_info.strip_prefix("Mesa ").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    if gpu.is_software() && version.is_some_and(|major| major < 25) { 1 } else { 8 }
}
