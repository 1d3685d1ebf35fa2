//! Carries out requests. A new model passes through each stage before it is ever the active one.
//!
//! | Stage | Entered by | Tensor requests go to |
//! |---|---|---|
//! | `Idle` | `Hello`, `Switch` | the active model |
//! | `Receiving` | `Begin`, if the model's needs are met | the active model |
//! | `OnTrial` | `Check`, if the file and its signature are good | the new model |

use core::ops::Range;

use super::{Load, SignatureCheck};
use crate::file::{CRC, LoadError, Mote, VERSION};
use crate::plan::{Kernels, Plan};
use crate::slots::{Flash, Slots};
use crate::wire::{CHUNK_BYTES, ModelId, Offer, PROTOCOL, Refusal, Reply, Request, Status};

pub struct Models<'a, P, F> {
    pub slots: Slots<F>,
    pub signature_check: SignatureCheck,
    built_in: Mote<'a, P>,
    arena: &'a mut [u32],
    /// Where the active model's tensors lie.
    active: Tensors,
    stage: Stage,
}

enum Stage {
    Idle,
    Receiving(ModelId),
    OnTrial { tensors: Tensors, output_checksum: Option<u32> },
}

/// Kept from a model's plan, so that a chunk of a tensor costs no check of the whole file.
#[derive(Clone)]
struct Tensors {
    input: Range<usize>,
    output: Range<usize>,
}

impl Tensors {
    fn of(plan: &Plan) -> Self {
        Self { input: plan.input.range(), output: plan.output.range() }
    }
}

impl<'a, P: Load, F: Flash> Models<'a, P, F> {
    pub fn new(built_in: Mote<'a, P>, flash: F, arena: &'a mut [u32]) -> Self {
        let mut active = Tensors::of(built_in.plan());
        let slots = Slots::open(flash, built_in.checksum(), |bytes| {
            Self::admit(&built_in, bytes, arena).map(|tensors| active = tensors).is_ok()
        });
        Self { slots, signature_check: |_, _| true, built_in, arena, active, stage: Stage::Idle }
    }

    pub fn model(&mut self) -> Result<(Mote<'_, P::Loaded<'_>>, &mut [u32]), LoadError> {
        let bytes = self.slots.active().unwrap_or(self.built_in.bytes());
        Ok((P::successor(&self.built_in, bytes)?, self.arena))
    }

    pub fn carry_out(&mut self, request: Request) -> Result<Reply<'static>, Refusal> {
        match request {
            Request::Hello => return Ok(Reply::Status(self.hello())),
            Request::Run { input_checksum } => {
                return Ok(Reply::Ran { output_checksum: self.run(input_checksum)? });
            }
            Request::Input { offset, bytes } => self.fill(offset, bytes).ok_or(Refusal::Unexpected),
            Request::Begin(offer) => self.begin(offer),
            Request::Write { offset, bytes } => self.write(offset, bytes),
            Request::Check { signature } => self.check(signature),
            Request::Switch { output_checksum } => self.switch(output_checksum),
            Request::Output { .. } => Err(Refusal::Unexpected),
        }
        .map(|()| Reply::Done)
    }

    /// Apart from the other requests, since its reply borrows the arena.
    pub fn output(&self, offset: u32) -> Reply<'_> {
        let output = bytemuck::cast_slice(self.arena).get(self.tensors().output);
        match output.and_then(|output| output.get(offset as usize..)) {
            Some(rest) => Reply::Output(&rest[..rest.len().min(CHUNK_BYTES)]),
            None => Reply::Refused(Refusal::Unexpected),
        }
    }

    fn hello(&mut self) -> Status {
        self.stage = Stage::Idle;
        Status {
            protocol: PROTOCOL,
            model: ModelId::of(self.slots.active().unwrap_or(self.built_in.bytes())),
            slot_bytes: self.slots.capacity() as u32,
            arena_bytes: size_of_val(self.arena) as u32,
        }
    }

    fn fill(&mut self, offset: u32, bytes: &[u8]) -> Option<()> {
        let input = self.tensors().input;
        let input = bytemuck::cast_slice_mut(self.arena).get_mut(input)?;
        input.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }

    fn run(&mut self, input_checksum: u32) -> Result<u32, Refusal> {
        let bytes = match self.stage {
            Stage::OnTrial { .. } => self.slots.staged(),
            _ => self.slots.active(),
        };
        let mote = P::successor(&self.built_in, bytes.unwrap_or(self.built_in.bytes()))?;
        let mut session =
            mote.session(self.arena).map_err(|small| no_room(small.needed, small.given))?;
        if CRC.checksum(session.input()) != input_checksum {
            return Err(Refusal::InputChanged);
        }
        session.run();
        let checksum = CRC.checksum(session.output());
        if let Stage::OnTrial { output_checksum, .. } = &mut self.stage {
            *output_checksum = Some(checksum);
        }
        Ok(checksum)
    }

    fn begin(&mut self, offer: Offer) -> Result<(), Refusal> {
        self.stage = Stage::Idle;
        self.slots.begin(offer.model.bytes as usize)?;
        if !(1..=VERSION).contains(&offer.format) {
            return Err(Refusal::OtherFormat(VERSION));
        }
        let missing = offer.kernels.without(P::KERNELS);
        if missing != Kernels::NONE {
            return Err(Refusal::MissingKernels(missing));
        }
        fits(offer.arena_bytes as usize, self.arena)?;
        self.stage = Stage::Receiving(offer.model);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Refusal> {
        match self.stage {
            Stage::Receiving(_) if self.slots.received() == Some(offset as usize) => {
                Ok(self.slots.write(bytes)?)
            }
            _ => Err(Refusal::Unexpected),
        }
    }

    fn check(&mut self, signature: &[u8]) -> Result<(), Refusal> {
        let (Stage::Receiving(announced), Some(bytes)) = (&self.stage, self.slots.staged()) else {
            return Err(Refusal::Unexpected);
        };
        if ModelId::of(bytes) != *announced {
            return Err(Refusal::Damaged);
        }
        // First, so that nothing parses or runs a file from a stranger.
        if !(self.signature_check)(bytes, signature) {
            return Err(Refusal::BadSignature);
        }
        let tensors = Self::admit(&self.built_in, bytes, self.arena)?;
        self.stage = Stage::OnTrial { tensors, output_checksum: None };
        Ok(())
    }

    fn switch(&mut self, expected: u32) -> Result<(), Refusal> {
        let Stage::OnTrial { tensors, output_checksum: Some(checksum) } =
            core::mem::replace(&mut self.stage, Stage::Idle)
        else {
            return Err(Refusal::Unexpected);
        };
        if checksum != expected {
            return Err(Refusal::WrongOutput);
        }
        self.slots.switch()?;
        self.active = tensors;
        Ok(())
    }

    /// Whether `bytes` are exactly a model that this firmware can run.
    fn admit(built_in: &Mote<P>, bytes: &[u8], arena: &[u32]) -> Result<Tensors, Refusal> {
        let mote = P::successor(built_in, bytes)?;
        fits(mote.plan().arena_bytes, arena)?;
        let is_exact = mote.bytes().len() == bytes.len();
        if is_exact { Ok(Tensors::of(mote.plan())) } else { Err(Refusal::Damaged) }
    }

    fn tensors(&self) -> Tensors {
        match &self.stage {
            Stage::OnTrial { tensors, .. } => tensors.clone(),
            _ => self.active.clone(),
        }
    }
}

fn fits(needed: usize, arena: &[u32]) -> Result<(), Refusal> {
    if needed > size_of_val(arena) { Err(no_room(needed, size_of_val(arena))) } else { Ok(()) }
}

fn no_room(needed: usize, available: usize) -> Refusal {
    Refusal::ArenaTooSmall { needed: needed as u32, available: available as u32 }
}
