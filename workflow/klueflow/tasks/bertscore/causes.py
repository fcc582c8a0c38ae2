from klueflow.lineage.standalone_walk import StandaloneWalk

WALK = StandaloneWalk
