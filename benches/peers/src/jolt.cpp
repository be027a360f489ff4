// Jolt behind a few C functions. Its own C API has no soft bodies.

#include <Jolt/Jolt.h>

#include <Jolt/Core/Factory.h>
#include <Jolt/Core/JobSystemThreadPool.h>
#include <Jolt/Core/TempAllocator.h>
#include <Jolt/Physics/Body/BodyCreationSettings.h>
#include <Jolt/Physics/Collision/Shape/BoxShape.h>
#include <Jolt/Physics/PhysicsSystem.h>
#include <Jolt/Physics/SoftBody/SoftBodyCreationSettings.h>
#include <Jolt/Physics/SoftBody/SoftBodyMotionProperties.h>
#include <Jolt/RegisterTypes.h>

#include <vector>

using namespace JPH;

enum Layer : ObjectLayer { FIXED, MOVING };

struct Layers : BroadPhaseLayerInterface {
    uint GetNumBroadPhaseLayers() const override { return 2; }
    BroadPhaseLayer GetBroadPhaseLayer(ObjectLayer layer) const override { return BroadPhaseLayer(layer); }
};

struct World {
    Layers layers;
    ObjectVsBroadPhaseLayerFilter broad_filter;
    ObjectLayerPairFilter pair_filter;
    TempAllocatorImpl scratch{256 << 20};
    JobSystemThreadPool jobs;
    PhysicsSystem system;
    std::vector<BodyID> bodies;

    // The calling thread works too.
    explicit World(int threads) : jobs(cMaxPhysicsJobs, cMaxPhysicsBarriers, threads - 1) {
        system.Init(1 << 14, 0, 1 << 17, 1 << 16, layers, broad_filter, pair_filter);
    }
};

// As `Soft` in jolt.rs.
struct Soft {
    const Float3 *points, *places;
    const uint32 (*springs)[2], (*faces)[3];
    uint32 point_count, place_count, spring_count, face_count;
    uint32 pinned, tethers, substeps;
    float compliance, gas;
};

static BodyCreationSettings box(Vec3 half, Vec3 place, Layer layer) {
    BodyCreationSettings box(new BoxShape(half), place, Quat::sIdentity(), layer == FIXED ? EMotionType::Static : EMotionType::Dynamic, layer);
    box.mFriction = 0.5f;
    box.mLinearDamping = box.mAngularDamping = 0;
    box.mAllowSleeping = false;
    return box;
}

extern "C" {

World *jolt_new(int threads, bool floor) {
    if (!Factory::sInstance) {
        RegisterDefaultAllocator();
        Factory::sInstance = new Factory();
        RegisterTypes();
    }
    World *world = new World(threads);
    if (floor) world->system.GetBodyInterface().CreateAndAddBody(box(Vec3(100, 1, 100), Vec3(0, -1, 0), FIXED), EActivation::DontActivate);
    return world;
}

void jolt_add_boxes(World *world, const Float3 *places, uint32 count) {
    BodyCreationSettings cube = box(Vec3::sReplicate(0.5f), Vec3::sZero(), MOVING);
    for (uint32 i = 0; i < count; i++) {
        cube.mPosition = Vec3(places[i]);
        world->bodies.push_back(world->system.GetBodyInterface().CreateAndAddBody(cube, EActivation::Activate));
    }
    world->system.OptimizeBroadPhase();
}

// Each point is 1 kg. The first `pinned` are one row of a square, and a tether goes to the pin of its column.
void jolt_add_soft(World *world, const Soft *soft) {
    Ref<SoftBodySharedSettings> shared = new SoftBodySharedSettings;
    for (uint32 i = 0; i < soft->point_count; i++) {
        shared->mVertices.emplace_back(soft->points[i], Float3(0, 0, 0), i < soft->pinned ? 0.0f : 1.0f);
        if (soft->tethers && i >= soft->pinned) shared->mLRAConstraints.emplace_back(i % soft->pinned, i, 0.0f);
    }
    for (uint32 i = 0; i < soft->spring_count; i++) shared->mEdgeConstraints.emplace_back(soft->springs[i][0], soft->springs[i][1], soft->compliance);
    for (uint32 i = 0; i < soft->face_count; i++) shared->AddFace({soft->faces[i][0], soft->faces[i][1], soft->faces[i][2]});
    shared->CalculateEdgeLengths();
    shared->CalculateLRALengths();
    shared->Optimize();
    for (uint32 i = 0; i < soft->place_count; i++) {
        SoftBodyCreationSettings body(shared, Vec3(soft->places[i]), Quat::sIdentity(), MOVING);
        body.mNumIterations = soft->substeps;
        body.mPressure = soft->gas;
        body.mFriction = 0.5f;
        body.mLinearDamping = 0;
        body.mAllowSleeping = false;
        body.mUpdatePosition = soft->pinned == 0;
        world->bodies.push_back(world->system.GetBodyInterface().CreateAndAddSoftBody(body, EActivation::Activate));
    }
    world->system.OptimizeBroadPhase();
}

// Says whether every contact had room.
bool jolt_step(World *world) {
    return world->system.Update(1.0f / 60, 1, &world->scratch, &world->jobs) == EPhysicsUpdateError::None;
}

// Writes each rigid body's centre, and each point of each soft body.
void jolt_points(World *world, Float3 *out) {
    for (BodyID id : world->bodies) {
        BodyLockRead lock(world->system.GetBodyLockInterface(), id);
        const Body &body = lock.GetBody();
        if (!body.IsSoftBody()) {
            body.GetPosition().StoreFloat3(out++);
            continue;
        }
        for (const SoftBodyVertex &vertex : static_cast<const SoftBodyMotionProperties *>(body.GetMotionProperties())->GetVertices())
            (body.GetCenterOfMassTransform() * vertex.mPosition).StoreFloat3(out++);
    }
}

void jolt_free(World *world) { delete world; }
}
