//! Bending, tethers and air on sheets and ropes.

use pliant::Backend;

use crate::harness::*;

tests!(
    mod both {
        fn a_clamped_rod_and_a_clamped_strip_sag_as_beams(backend: &Backend) {
            // q·x²·(6L² − 4Lx + x²) / (24·EI), from half way between the two pinned rows. The strip is 0.2 m wide, and the
            // rod's last point has the mass of another 5 cm.
            let rod = "shape = { kind = 'rope', from = [-0.05, 0, 0], to = [0.95, 0, 0], points = 11 }\nbending = 4";
            let strip = "shape = { kind = 'sheet', size = [1, 0.2], resolution = [11, 3] }\nposition = [0.45, 0, 0]\nbending = 20";
            for (beam, weight_per_metre, length) in [(rod, G / 11.0, 1.0f64), (strip, G / 10.0, 0.95)] {
                let keys = "mass = 0.1\ndrag = 60\npins = [{ min = [-1, -1, -1], max = [0.06, 1, 1] }]";
                let (mut world, x) =
                    (start(backend, &["world = { air_density = 0, substeps = 100 }\n[soft]", beam, keys]), 0.95f64);
                let want = weight_per_metre * x * x * (6.0 * length * length - 4.0 * length * x + x * x) / (24.0 * 4.0);
                near(-world.run(0.5).first_soft().min.y, want, 0.04 * want);
            }
        }

        fn tethers_keep_fine_cloth_from_stretching(backend: &Backend) {
            let length = |tethers: bool| {
                let cloth = format!(
                    "world.substeps = 4\n[soft]\nshape = {{ kind = 'sheet', size = [0.2, 2], resolution = [8, 100] }}
                     rotation = [90, 0, 0]\npins = [{{ min = [-1, 0.999, -1], max = [1, 2, 1] }}]\ntethers = {tethers}"
                );
                1.0 - start(backend, &[&cloth]).run(0.5).first_soft().min.y
            };
            near(length(true), 2.0, 1e-3);
            assert!(length(false) > 2.05);
        }

        fn a_tether_lets_a_bent_chain_straighten(backend: &Backend) {
            let chain = "[soft]\nshape = { kind = 'points', positions = [[0, 0, 0], [1, 0, 0], [1, -1, 0]], springs = [[0, 1], [1, 2]] }
                         pins = [{ points = [0] }]\nstiffness = inf\ndrag = 4";
            near(start(backend, &[VACUUM, chain]).run(4.0).first_soft().min.y, -2.0, 0.01);
        }

        fn a_flag_streams_downwind(backend: &Backend) {
            let flag = "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 12 }\nrotation = [90, 90, 0]\nmass = 0.15
                        pins = [{ min = [-1, 0.499, -1], max = [1, 1, 1] }]\nforces = { kind = 'wind', velocity = [8, 0, 0] }";
            near(start(backend, &[flag]).run(1.5).first_soft().center.x, 0.45, 0.06);
        }

        fn a_tilted_sheet_glides_toward_its_low_edge(backend: &Backend) {
            let sheet = "soft = { shape = { kind = 'sheet', size = 0.3, resolution = 5 }, mass = 0.007, rotation = [0, 0, -15] }";
            let end = start(backend, &[sheet]).run(1.0).first_soft();
            assert!(end.velocity.x > 1.0 && end.velocity.y > -3.0, "{end:?}");
        }
    }
);
