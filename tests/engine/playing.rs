//! The example game, with no window.

#[path = "../../examples/game/game.rs"]
mod game;

use game::{Game, Input};
use pliant::Backend;
use pliant::glam::Vec3;

/// Heads for the next gem, and jumps at one that is high.
fn play(game: &mut Game) {
    let gem = game.world.bodies().find(|(_, def)| def.sensor).map_or(game.position, |(_, def)| def.position);
    let way = (gem - game.position).with_y(0.0);
    game.step(Input { heading: way.clamp_length_max(1.0), jumps: gem.y > 1.0 && way.length() < 1.0 }).unwrap();
}

tests!(
    mod plain {
        fn every_gem_can_be_won_and_a_load_goes_back() {
            let (mut game, folder) = (Game::new(Backend::CPU).unwrap(), tempfile::tempdir().unwrap());
            let (file, mut saved) = (folder.path().join("slot"), None);
            while game.progress.score < game.progress.full_score {
                play(&mut game);
                assert!(game.world.time() < 20.0, "{:?} at {}", game.progress, game.position);
                if game.progress.score == 3 && saved.is_none() {
                    game.save(&file).unwrap();
                    saved = Some((game.progress, game.world.hash().unwrap()));
                }
            }
            assert!(game.progress.score == 8 && game.position.distance(Vec3::new(16.5, 1.3, 0.0)) < 1.0);
            game.load(&file).unwrap();
            assert_eq!(Some((game.progress, game.world.hash().unwrap())), saved);
        }
    }
);
