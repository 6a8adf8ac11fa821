"""The states of the United States, as people write them."""

from typing import NamedTuple


class State(NamedTuple):
    name: str
    postal: str
    short: str  # As in a citation.
    people: str  # Empty where the usual word is more than one, or has another meaning.


_TABLE = """
Alabama,AL,Ala.,Alabamian; Alaska,AK,Alaska,Alaskan; Arizona,AZ,Ariz.,Arizonan;
Arkansas,AR,Ark.,Arkansan; California,CA,Calif.,Californian; Colorado,CO,Colo.,Coloradan;
Connecticut,CT,Conn.,; Delaware,DE,Del.,Delawarean; Florida,FL,Fla.,Floridian;
Georgia,GA,Ga.,Georgian; Hawaii,HI,Haw.,Hawaiian; Idaho,ID,Idaho,Idahoan;
Illinois,IL,Ill.,Illinoisan; Indiana,IN,Ind.,Hoosier; Iowa,IA,Iowa,Iowan; Kansas,KS,Kan.,Kansan;
Kentucky,KY,Ky.,Kentuckian; Louisiana,LA,La.,Louisianan; Maine,ME,Maine,Mainer;
Maryland,MD,Md.,Marylander; Massachusetts,MA,Mass.,; Michigan,MI,Mich.,Michigander;
Minnesota,MN,Minn.,Minnesotan; Mississippi,MS,Miss.,Mississippian; Missouri,MO,Mo.,Missourian;
Montana,MT,Mont.,Montanan; Nebraska,NE,Neb.,Nebraskan; Nevada,NV,Nev.,Nevadan;
New Hampshire,NH,N.H.,; New Jersey,NJ,N.J.,New Jerseyan; New Mexico,NM,N.M.,New Mexican;
New York,NY,N.Y.,New Yorker; North Carolina,NC,N.C.,North Carolinian;
North Dakota,ND,N.D.,North Dakotan; Ohio,OH,Ohio,Ohioan; Oklahoma,OK,Okla.,Oklahoman;
Oregon,OR,Ore.,Oregonian; Pennsylvania,PA,Pa.,Pennsylvanian; Rhode Island,RI,R.I.,Rhode Islander;
South Carolina,SC,S.C.,South Carolinian; South Dakota,SD,S.D.,South Dakotan;
Tennessee,TN,Tenn.,Tennessean; Texas,TX,Tex.,Texan; Utah,UT,Utah,Utahn; Vermont,VT,Vt.,Vermonter;
Virginia,VA,Va.,Virginian; Washington,WA,Wash.,Washingtonian; West Virginia,WV,W.Va.,West Virginian;
Wisconsin,WI,Wis.,Wisconsinite; Wyoming,WY,Wyo.,Wyomingite; District of Columbia,DC,D.C.,
"""
STATES = {row.name: row for row in (State(*each.strip().split(",")) for each in _TABLE.split(";"))}
