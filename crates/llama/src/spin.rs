//! Limits OpenMP's spin-waiting, which slows llama.cpp on a busy machine.

/// Re-executes the program with a lower `GOMP_SPINCOUNT`, unless the user has set a wait policy.
/// Call it first in `main`. It returns if no restart is needed, or if `exec` fails.
///
/// GCC's OpenMP spins for milliseconds at each of a batch's hundreds of barriers, so one other busy
/// process slows a batch several times over. It reads its settings once, before `main` runs.
pub fn restart_with_short_spins() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::env;
        use std::os::unix::process::CommandExt;

        // About a tenth of a millisecond, which outlasts nearly every wait on an idle machine.
        const SPIN_COUNT: &str = "5000";

        let mut arguments = env::args_os();
        if env::var_os("GOMP_SPINCOUNT").is_none()
            && env::var_os("OMP_WAIT_POLICY").is_none()
            && let (Ok(program), Some(name)) = (env::current_exe(), arguments.next())
        {
            let mut command = std::process::Command::new(program);
            let _ = command
                .arg0(name)
                .args(arguments)
                .env("GOMP_SPINCOUNT", SPIN_COUNT)
                .exec();
        }
    }
}
