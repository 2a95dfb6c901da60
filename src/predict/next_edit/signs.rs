//! What speaks for and against an offer, and how much. `docs/prediction.md` says how the points were chosen.

/// An offer is made from this many points on.
pub const ENOUGH: i32 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    // These are about the rule and the edits that it came from.
    Twice,
    Thrice,
    /// Two edits in a row were of this kind.
    Streak,
    /// The user has made another kind of edit since.
    Stale,
    /// The user has taken an offer of this rule's.
    Accepted,
    /// The user has passed over an offer from this very edit. It counts once for each.
    Ignored,
    Piece,
    Fragment,
    /// Every call of a function needs the same arguments, above all once its parameters have changed.
    Arguments,
    Signature,
    /// The place is a row in a list of names, beside the new name's sibling.
    Row,
    /// A pattern of several words rarely matches by chance, and neither does a long word.
    SeveralWords,
    LongWord,
    /// An insertion has no pattern, so only neighbours vouch for its place.
    Insertion,
    /// New lines and long texts are mostly written for one place.
    NewLines,
    NewLinesOnce,
    LongText,
    Number,

    // These are about the names that the rule removes and brings in.
    /// The edit renamed a declaration.
    Declaration,
    /// No earlier line has the old name, so its later uses now refer to nothing.
    FirstUse,
    /// The same holds within the function.
    FirstUseInFunction,
    /// The new name was nowhere in the file, so it is a new name for the same thing.
    FreshName,
    /// The new name is a variant of the old.
    Respelt,
    /// The user has kept or written the old name in a line that they edited.
    LivesOn,
    /// The old name is all over the file, like a keyword.
    CommonWord,
    /// The new text uses a name of the edited function's that this function lacks.
    UnknownName,
    /// The name is declared apart here, or only in the edited function, so it means something else.
    OtherScope,
    /// The line has the new names already.
    HasNewName,

    // These are about how much the place is like those of the edits.
    BothSides,
    NeighbourWord,
    NeighbourWords,
    /// The lines around are a copy of the edit's.
    Copy,
    SimilarLine,
    SameShape,
    SameCall,
    /// The place has the words that all the edits had beside them, or lacks what they all had.
    SharedContext,
    LacksContext,
    OtherStatement,
    /// A member is not a variable, and a comment or a string is not code.
    OtherRole,
    OtherZone,
    /// Nothing but marks, numbers and short words ties the place to the edit.
    Slight,
    /// So many places fit as well that the pattern tells little.
    Crowded,
    /// The user has only just written this text.
    JustWritten,

    // These are about where the place is.
    Near,
    Far,
    VeryFar,
    OtherFile,
    /// The user is working the other way.
    Behind,
    /// The user has edited above and below it.
    Between,
    /// The user has left a place that fits as well, between two edits or before the first.
    PassedOver,
    StartedLater,
}

impl Sign {
    pub fn points(self) -> i32 {
        match self {
            Self::Signature => 16,
            Self::Twice | Self::Arguments | Self::Accepted => 10,
            Self::Row => 14,
            Self::Copy => 7,
            Self::SeveralWords | Self::SharedContext => 6,
            Self::Declaration => 5,
            Self::FirstUse | Self::Respelt | Self::BothSides => 4,
            Self::Thrice | Self::LongWord | Self::FirstUseInFunction | Self::FreshName => 3,
            Self::NeighbourWord | Self::SimilarLine => 3,
            Self::Streak | Self::NeighbourWords | Self::SameCall | Self::Near => 2,
            Self::SameShape => 1,
            Self::Stale => -1,
            Self::Ignored
            | Self::Number
            | Self::CommonWord
            | Self::HasNewName
            | Self::Slight
            | Self::VeryFar => -2,
            Self::OtherStatement | Self::OtherRole | Self::Crowded => -3,
            Self::LacksContext => -4,
            Self::Piece
            | Self::NewLines
            | Self::NewLinesOnce
            | Self::Insertion
            | Self::UnknownName
            | Self::Far => -5,
            Self::Fragment | Self::LivesOn | Self::JustWritten | Self::StartedLater | Self::OtherFile => -7,
            Self::LongText | Self::OtherZone => -9,
            Self::Between | Self::PassedOver => -10,
            Self::Behind | Self::OtherScope => -30,
        }
    }

    /// Whether the sign says only which place should come next, and not whether the rule is right there.
    pub fn is_about_order(self) -> bool {
        matches!(
            self,
            Self::Far
                | Self::VeryFar
                | Self::OtherFile
                | Self::Behind
                | Self::Between
                | Self::StartedLater
                | Self::Crowded
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Signs(Vec<Sign>);

impl Signs {
    pub fn note(&mut self, sign: Sign, holds: bool) {
        if holds {
            self.0.push(sign);
        }
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.0.contains(&sign)
    }

    pub fn ignore_order(&mut self) {
        self.0.retain(|sign| !sign.is_about_order());
    }

    pub fn points(&self) -> i32 {
        self.0.iter().map(|sign| sign.points()).sum()
    }
}
