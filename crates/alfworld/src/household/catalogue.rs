//! The furniture and items of generated households, and the items' initial receptacle types.

use crate::definition::{Traits, Treatment};

pub(super) struct Room {
    pub name: &'static str,
    pub furniture: &'static [Furniture],
    pub items: &'static [Item],
    /// Furniture types that accept any item, although few items start in them.
    pub universal_receptacles: &'static [&'static str],
    /// Furniture types on which the lamp may be placed, in rooms that have a lamp.
    pub lamp_receptacles: &'static [&'static str],
}

pub(super) struct Furniture {
    pub name: &'static str,
    pub min_count: u32,
    pub max_count: u32,
    /// The probability that an instance is openable.
    pub openable_probability: f64,
    pub treatment: Option<Treatment>,
}

pub(super) struct Item {
    pub name: &'static str,
    pub traits: Traits,
    /// Initial receptacle types, most probable first. Every floor plan has at least one of them.
    pub initial_receptacles: &'static [&'static str],
}

const fn define_surface(name: &'static str, min_count: u32, max_count: u32) -> Furniture {
    Furniture { name, min_count, max_count, openable_probability: 0.0, treatment: None }
}

const fn define_storage(name: &'static str, min_count: u32, max_count: u32) -> Furniture {
    Furniture { openable_probability: 0.8, ..define_surface(name, min_count, max_count) }
}

const fn define_appliance(
    name: &'static str,
    openable_probability: f64,
    treatment: Treatment,
) -> Furniture {
    Furniture { name, min_count: 1, max_count: 1, openable_probability, treatment: Some(treatment) }
}

const fn define_item(
    name: &'static str,
    traits: Traits,
    initial_receptacles: &'static [&'static str],
) -> Item {
    Item { name, traits: traits.with(Traits::PICKUPABLE), initial_receptacles }
}

const PLAIN: Traits = Traits::NONE;
const WASHABLE: Traits = Traits::CLEANABLE;
const BLADE: Traits = WASHABLE.with(Traits::KNIFE);
const COOKWARE: Traits = WASHABLE.with(Traits::COOLABLE).with(Traits::CONTAINER);
const CROCKERY: Traits = COOKWARE.with(Traits::HEATABLE);
const SALAD: Traits = WASHABLE.with(Traits::COOLABLE).with(Traits::SLICEABLE);
const PRODUCE: Traits = SALAD.with(Traits::HEATABLE);

const SINK: Furniture = define_appliance("sinkbasin", 0.0, Treatment::Clean);
const BIN: Furniture = define_surface("garbagecan", 1, 1);
const SAFE: Furniture = Furniture { openable_probability: 1.0, ..define_surface("safe", 0, 1) };

pub(super) const KITCHEN: Room = Room {
    name: "kitchen",
    furniture: &[
        define_storage("cabinet", 3, 12),
        define_surface("coffeemachine", 1, 1),
        define_surface("countertop", 1, 3),
        define_surface("diningtable", 0, 1),
        define_storage("drawer", 2, 8),
        define_appliance("fridge", 1.0, Treatment::Cool),
        BIN,
        define_appliance("microwave", 1.0, Treatment::Heat),
        define_surface("shelf", 0, 3),
        SINK,
        define_surface("stoveburner", 2, 4),
        define_surface("toaster", 0, 1),
    ],
    items: &[
        define_item(
            "apple",
            PRODUCE,
            &["countertop", "fridge", "diningtable", "garbagecan", "microwave"],
        ),
        define_item("bowl", COOKWARE, &["cabinet", "countertop", "diningtable", "shelf", "fridge"]),
        define_item("bread", PRODUCE.without(WASHABLE), &["countertop", "diningtable", "fridge"]),
        define_item("butterknife", BLADE, &["drawer", "countertop", "diningtable", "sinkbasin"]),
        define_item("cup", CROCKERY, &["cabinet", "sinkbasin", "countertop", "microwave", "shelf"]),
        define_item("dishsponge", WASHABLE, &["sinkbasin", "countertop", "drawer", "cabinet"]),
        define_item(
            "egg",
            PRODUCE,
            &["fridge", "countertop", "sinkbasin", "garbagecan", "microwave"],
        ),
        define_item("fork", WASHABLE, &["drawer", "diningtable", "sinkbasin", "countertop"]),
        define_item("kettle", WASHABLE, &["stoveburner", "countertop", "cabinet"]),
        define_item("knife", BLADE, &["countertop", "drawer", "diningtable", "sinkbasin"]),
        define_item("lettuce", SALAD, &["fridge", "countertop", "diningtable", "garbagecan"]),
        define_item(
            "mug",
            CROCKERY,
            &["countertop", "coffeemachine", "cabinet", "sinkbasin", "shelf"],
        ),
        define_item("pan", COOKWARE, &["stoveburner", "cabinet", "countertop", "sinkbasin"]),
        define_item(
            "peppershaker",
            PLAIN,
            &["countertop", "diningtable", "cabinet", "shelf", "drawer"],
        ),
        define_item(
            "plate",
            CROCKERY,
            &["cabinet", "diningtable", "countertop", "fridge", "shelf"],
        ),
        define_item("pot", COOKWARE, &["stoveburner", "cabinet", "fridge", "sinkbasin"]),
        define_item(
            "potato",
            PRODUCE,
            &["fridge", "countertop", "sinkbasin", "microwave", "garbagecan"],
        ),
        define_item(
            "saltshaker",
            PLAIN,
            &["diningtable", "countertop", "cabinet", "shelf", "drawer"],
        ),
        define_item("spatula", WASHABLE, &["drawer", "countertop", "sinkbasin"]),
        define_item("spoon", WASHABLE, &["drawer", "sinkbasin", "diningtable", "countertop"]),
        define_item("tomato", PRODUCE, &["fridge", "diningtable", "countertop", "garbagecan"]),
        define_item("winebottle", Traits::COOLABLE, &["cabinet", "fridge", "diningtable", "shelf"]),
    ],
    universal_receptacles: &["countertop", "diningtable"],
    lamp_receptacles: &[],
};

pub(super) const BATHROOM: Room = Room {
    name: "bathroom",
    furniture: &[
        define_surface("bathtubbasin", 0, 1),
        define_storage("cabinet", 1, 5),
        define_surface("cart", 0, 1),
        define_surface("countertop", 1, 1),
        define_storage("drawer", 0, 4),
        BIN,
        define_surface("handtowelholder", 1, 2),
        define_surface("shelf", 0, 2),
        SINK,
        define_surface("toilet", 1, 1),
        define_surface("toiletpaperhanger", 1, 1),
        define_surface("towelholder", 1, 1),
    ],
    items: &[
        define_item("candle", PLAIN, &["countertop", "shelf", "toilet", "cabinet", "drawer"]),
        define_item(
            "cloth",
            WASHABLE,
            &["bathtubbasin", "countertop", "cabinet", "sinkbasin", "drawer"],
        ),
        define_item(
            "dishsponge",
            WASHABLE,
            &["sinkbasin", "bathtubbasin", "cabinet", "garbagecan"],
        ),
        define_item("handtowel", PLAIN, &["handtowelholder", "drawer", "cabinet"]),
        define_item(
            "soapbar",
            WASHABLE,
            &["sinkbasin", "countertop", "bathtubbasin", "toilet", "cabinet"],
        ),
        define_item(
            "soapbottle",
            PLAIN,
            &["countertop", "cabinet", "toilet", "shelf", "garbagecan"],
        ),
        define_item(
            "spraybottle",
            PLAIN,
            &["cabinet", "countertop", "toilet", "shelf", "garbagecan"],
        ),
        define_item("tissuebox", PLAIN, &["toilet", "countertop", "shelf", "drawer"]),
        define_item("toiletpaper", PLAIN, &["toiletpaperhanger", "cabinet", "toilet", "drawer"]),
        define_item("towel", PLAIN, &["towelholder", "shelf", "cabinet"]),
    ],
    universal_receptacles: &["cart", "countertop"],
    lamp_receptacles: &[],
};

pub(super) const BEDROOM: Room = Room {
    name: "bedroom",
    furniture: &[
        define_surface("armchair", 0, 1),
        define_surface("bed", 1, 1),
        define_surface("desk", 1, 2),
        define_storage("drawer", 2, 8),
        define_surface("dresser", 0, 1),
        BIN,
        define_surface("laundryhamper", 0, 1),
        SAFE,
        define_surface("shelf", 0, 6),
        define_surface("sidetable", 1, 2),
    ],
    items: &[
        define_item("alarmclock", PLAIN, &["sidetable", "desk", "dresser", "shelf"]),
        define_item("book", PLAIN, &["bed", "desk", "shelf", "sidetable", "drawer"]),
        define_item("bowl", COOKWARE, &["desk", "shelf", "dresser"]),
        define_item("cd", PLAIN, &["desk", "drawer", "shelf", "safe", "garbagecan"]),
        define_item("cellphone", PLAIN, &["sidetable", "bed", "desk", "drawer", "armchair"]),
        define_item("cloth", WASHABLE, &["laundryhamper", "drawer", "dresser"]),
        define_item("creditcard", PLAIN, &["drawer", "desk", "sidetable", "safe", "shelf"]),
        define_item("keychain", PLAIN, &["sidetable", "drawer", "dresser", "safe"]),
        define_item("laptop", PLAIN, &["desk", "bed", "armchair"]),
        define_item("mug", CROCKERY, &["desk", "sidetable", "shelf"]),
        define_item("pen", PLAIN, &["desk", "drawer", "sidetable", "garbagecan"]),
        define_item("pencil", PLAIN, &["desk", "drawer", "shelf", "garbagecan"]),
        define_item("pillow", PLAIN, &["bed", "armchair"]),
        define_item("teddybear", PLAIN, &["bed", "armchair", "shelf"]),
    ],
    universal_receptacles: &["desk", "dresser"],
    lamp_receptacles: &["desk", "sidetable", "dresser"],
};

pub(super) const LIVING_ROOM: Room = Room {
    name: "living room",
    furniture: &[
        define_surface("armchair", 1, 2),
        define_storage("cabinet", 0, 4),
        define_surface("coffeetable", 1, 1),
        define_surface("diningtable", 0, 1),
        define_storage("drawer", 1, 6),
        BIN,
        define_surface("ottoman", 0, 1),
        SAFE,
        define_surface("shelf", 1, 8),
        define_surface("sidetable", 1, 3),
        define_surface("sofa", 1, 2),
        define_surface("tvstand", 0, 1),
    ],
    items: &[
        define_item("book", PLAIN, &["shelf", "coffeetable", "sofa", "ottoman", "cabinet"]),
        define_item("box", Traits::CONTAINER, &["diningtable", "coffeetable", "sofa", "cabinet"]),
        define_item("creditcard", PLAIN, &["coffeetable", "sidetable", "drawer", "sofa", "safe"]),
        define_item("keychain", PLAIN, &["sidetable", "drawer", "armchair", "safe", "ottoman"]),
        define_item("laptop", PLAIN, &["coffeetable", "sofa", "diningtable", "armchair"]),
        define_item("newspaper", PLAIN, &["sofa", "coffeetable", "armchair", "garbagecan"]),
        define_item("pillow", PLAIN, &["sofa", "armchair", "ottoman"]),
        define_item("plate", CROCKERY, &["diningtable", "coffeetable", "cabinet", "shelf"]),
        define_item(
            "remotecontrol",
            PLAIN,
            &["sofa", "tvstand", "coffeetable", "armchair", "drawer"],
        ),
        define_item("statue", PLAIN, &["shelf", "sidetable", "tvstand", "safe"]),
        define_item("tissuebox", PLAIN, &["sidetable", "coffeetable", "tvstand", "drawer"]),
        define_item("vase", PLAIN, &["shelf", "sidetable", "diningtable", "cabinet", "safe"]),
        define_item("watch", PLAIN, &["drawer", "sidetable", "coffeetable", "safe"]),
    ],
    universal_receptacles: &["coffeetable", "diningtable", "sidetable"],
    lamp_receptacles: &["sidetable", "diningtable", "tvstand"],
};
